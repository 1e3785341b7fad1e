/** Delta mode, inwards: the edited messages that the client keeps, and the view that they are part of. */

import type { Edit, Fit } from "./generated/fitcontext/v1/context_service_pb.js";
import type { Body, Request } from "./requests.js";
import { matches, type Snapshot, snapshot } from "./snapshots.js";
import { fromProtobuf } from "./typed.js";

export type Edits = Map<string, { value: unknown; snapshot: Snapshot; isText: boolean }>;

/** The caller may have changed one that it was given, such as by adding a cache mark. That one is fetched anew. */
export function usableEdits(edits: Edits, request: Request): Edits {
  const usable: Edits = new Map();
  for (const [id, edit] of edits) {
    if (edit.isText === request.isText && matches(edit.snapshot, edit.value)) usable.set(id, edit);
  }
  return usable;
}

/** The request to send. Leaves in `edits` just those that it uses. */
export function buildView(request: Request, fit: Fit, edits: Edits): Body {
  const { messages, envelope, isText } = request;
  for (const edit of fit.newEdits) {
    const sources = edit.sourceIndexes.map((index) => messages[index]);
    const value = request.decode(jsonOf(edit), sources.length > 0 ? sources : [envelope]);
    edits.set(edit.id, { value, snapshot: snapshot(value), isText });
  }
  const inUse = new Set([...fit.editIds, fit.envelopeEdit?.id]);
  for (const id of edits.keys()) if (!inUse.has(id)) edits.delete(id);

  let next = 0;
  const view = fit.view.map((index) => (index >= 0 ? messages[index] : edits.get(fit.editIds[next++]!)!.value));
  const isUnchanged = next === 0 && view.length === messages.length;
  const envelopeEdit = fit.envelopeEdit && {
    path: fit.envelopeEdit.path,
    value: edits.get(fit.envelopeEdit.id)!.value,
  };
  return request.assemble(isUnchanged ? undefined : view, envelopeEdit);
}

function jsonOf({ body }: Edit): string {
  return body.case === "message" ? fromProtobuf(body.value) : new TextDecoder().decode(body.value);
}
