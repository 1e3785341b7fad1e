/** Delta mode, outwards: which of a request's bodies the server has been sent, and their digests. */

import { FitContextError } from "./errors.js";
import type { Conversation, Digests, Entry } from "./generated/fitcontext/v1/context_service_pb.js";
import type { Request } from "./requests.js";
import { matches, type Snapshot, snapshot } from "./snapshots.js";
import { toProtobuf } from "./typed.js";

const DIGEST_SIZE = 32;

/** Each call has its own, made from that of the last call, so calls that overlap or fail cannot disturb each other. */
export class Uploads {
  /** The messages that the next trip sends whole, in order. */
  needed: number[] = [];
  needsEnvelope: boolean;
  readonly #snapshots: Snapshot[];
  readonly #digests: Buffer;
  #envelope: Snapshot | undefined;
  #envelopeDigest: Uint8Array = new Uint8Array();

  constructor({ messages, envelope }: Request, last?: Uploads) {
    this.#snapshots = last ? last.#snapshots.slice(0, messages.length) : [];
    this.#digests = Buffer.allocUnsafe(messages.length * DIGEST_SIZE); // What is not copied is needed, so never read.
    if (last) {
      last.#digests.copy(this.#digests);
      this.#envelope = last.#envelope;
      this.#envelopeDigest = last.#envelopeDigest;
    }
    for (let index = 0; index < messages.length; index++) {
      if (!matches(this.#snapshots[index], messages[index])) this.needed.push(index);
    }
    this.needsEnvelope = !matches(this.#envelope, envelope);
  }

  get length(): number {
    return this.#snapshots.length;
  }

  /** Compares from the end, where two histories are likeliest to differ. */
  isPrefixOf(messages: readonly unknown[]): boolean {
    return this.#snapshots.findLastIndex((known, index) => !matches(known, messages[index])) < 0;
  }

  /** Takes snapshots as the bodies leave, since the caller's values may change before the answer comes. */
  write(request: Request, isTyped: boolean): Pick<Conversation, "frame" | "entries"> {
    const entries: Entry[] = [];
    const add = (body: Entry["body"]) => entries.push({ $typeName: "fitcontext.v1.Entry", body });
    let known = 0;
    for (const index of [...this.needed, request.messages.length]) {
      if (index > known) {
        add({ case: "sha256", value: this.#digests.subarray(known * DIGEST_SIZE, index * DIGEST_SIZE) });
      }
      if (index < request.messages.length) add(this.#message(request, index, isTyped));
      known = index + 1;
    }
    return { entries, frame: this.#frame(request) };
  }

  confirm({ entries, envelope }: Digests): void {
    this.#envelopeDigest = envelope.slice();
    for (const [place, index] of this.needed.entries()) {
      this.#digests.set(entries.subarray(place * DIGEST_SIZE, (place + 1) * DIGEST_SIZE), index * DIGEST_SIZE);
    }
  }

  // The errors caught below are not passed on, as their texts may quote the conversation.

  #message(request: Request, index: number, isTyped: boolean): Entry["body"] {
    try {
      const json = request.encode(request.messages[index]);
      this.#snapshots[index] = snapshot(request.messages[index]);
      return isTyped ? { case: "message", value: toProtobuf(json.toString()) } : { case: "json", value: json };
    } catch {
      const problem = isTyped ? "does not have the fields of a typed message" : "is nested too deeply, or is not JSON";
      throw new FitContextError(`message ${index}: ${problem}`, "MALFORMED", { index: String(index) });
    }
  }

  #frame(request: Request): Conversation["frame"] {
    if (!this.needsEnvelope) return { case: "envelopeSha256", value: this.#envelopeDigest };
    try {
      const json = request.encode(request.envelope);
      this.#envelope = snapshot(request.envelope);
      return { case: "envelope", value: json };
    } catch {
      throw new FitContextError("the request is nested too deeply, or is not JSON", "MALFORMED");
    }
  }
}
