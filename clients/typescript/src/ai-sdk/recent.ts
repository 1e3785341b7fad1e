/** The SDK gives a call no conversation id, so a call goes on from the longest earlier history that it extends. */

import type { Conversation } from "../conversation.js";

export class RecentConversations {
  /** The first is forgotten first. */
  readonly #kept: { model: string; conversation: Conversation }[] = [];

  constructor(private readonly capacity: number) {}

  /** Forks, since another conversation that began the same way may yet go on from the same point. */
  continuing(model: string, messages: readonly unknown[]): Conversation | undefined {
    const length = ({ history }: Conversation) => history?.length ?? 0;
    const parent = this.#kept
      .filter((kept) => kept.model === model)
      .sort((a, b) => length(a.conversation) - length(b.conversation))
      .findLast(({ conversation }) => conversation.history?.isPrefixOf(messages));
    if (parent) this.#kept.unshift(...this.#kept.splice(this.#kept.indexOf(parent), 1));
    return parent?.conversation.fork();
  }

  keep(model: string, conversation: Conversation): void {
    this.#kept.push({ model, conversation });
    if (this.#kept.length > this.capacity) this.#kept.shift();
  }
}
