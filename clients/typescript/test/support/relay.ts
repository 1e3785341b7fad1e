/** Sits between a client and real servers, to see the requests or to spread them as a balancer does. */

import { promisify } from "node:util";
import { fromBinary } from "@bufbuild/protobuf";
import * as grpc from "@grpc/grpc-js";
import {
  type FitContextRequest,
  FitContextRequestSchema,
} from "../../src/generated/fitcontext/v1/context_service_pb.js";

const PATH = "/fitcontext.v1.ContextService/FitContext";
const same = (bytes: Buffer) => bytes;

export async function startRelay(...targets: string[]) {
  const servers = targets.map((target) => new grpc.Client(target, grpc.credentials.createInsecure()));
  const calls: { request: FitContextRequest; size: number; headers: grpc.Metadata }[] = [];
  /** What to do with the next calls, in place of passing them on. */
  const faults: ("hang" | grpc.status)[] = [];
  const relay = new grpc.Server();
  const handle: grpc.handleUnaryCall<Buffer, Buffer> = (call, answer) => {
    const request = fromBinary(FitContextRequestSchema, call.request);
    calls.push({ request, size: call.request.length, headers: call.metadata });
    const fault = faults.shift();
    if (!fault) servers[calls.length % servers.length]!.makeUnaryRequest(PATH, same, same, call.request, answer);
    else if (fault !== "hang") answer({ code: fault, details: "a fault on the way" });
  };
  relay.register(PATH, handle, same, same, "unary");
  const port = await promisify(relay.bindAsync).call(relay, "127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  const stop = () => {
    relay.forceShutdown();
    for (const server of servers) server.close();
  };
  return { address: `127.0.0.1:${port}`, calls, faults, stop };
}

export function bodiesIn(request: FitContextRequest): number {
  return request.conversation!.entries.filter((entry) => entry.body.case !== "sha256").length;
}
