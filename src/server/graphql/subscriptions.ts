// Counts and limits a server's open subscriptions.
import { type Limits, raiseLimitHint } from '../../model/limits.js';
import { formatCount, limitExceeded } from '../../util/errors.js';

/** Each token has its own limit as well, so that one customer cannot use up the server's. */
export class Subscriptions {
  readonly #limits: Limits;
  readonly #openOfToken = new Map<string | undefined, number>();
  #open = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get open(): number {
    return this.#open;
  }

  /** Counts a new subscription, or throws at a limit. Call the returned function exactly once, when it ends. */
  acquire(tokenId: string | undefined): () => void {
    const { subscriptions, tokenSubscriptions } = this.#limits;
    if (tokenId !== undefined && (this.#openOfToken.get(tokenId) ?? 0) >= tokenSubscriptions) {
      throw limitExceeded(
        `This token has ${formatCount(tokenSubscriptions)} subscriptions open. End one, ${raiseLimitHint('tokenSubscriptions')}`,
      );
    }
    if (this.#open >= subscriptions) {
      throw limitExceeded(
        `The server has ${formatCount(subscriptions)} subscriptions open. Poll with a query, ${raiseLimitHint('subscriptions')}`,
      );
    }
    this.#count(tokenId, 1);
    return () => this.#count(tokenId, -1);
  }

  #count(tokenId: string | undefined, change: 1 | -1): void {
    this.#open += change;
    const open = (this.#openOfToken.get(tokenId) ?? 0) + change;
    if (open === 0) this.#openOfToken.delete(tokenId);
    else this.#openOfToken.set(tokenId, open);
  }
}
