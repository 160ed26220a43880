// Count results for pinned tokens. A cursor contains the store's version, which would reveal other customers' activity,
// so it is encrypted:
//
//   base64url(nonce: 12 bytes | tag: 16 bytes | AES-256-GCM of the cursor), authenticated with the tenant
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { readHaving } from '../../model/filter/filter-input.js';
import type { Dataset } from '../../model/schema/dataset.js';
import type { EventArguments, EventPage } from '../../query/paging/events.js';
import type { GroupArguments, GroupPage } from '../../query/paging/groups.js';
import type { Page } from '../../query/paging/page.js';
import type { Selection } from '../../query/plan/selection.js';
import { CountResult } from '../../query/result/count-result.js';
import type { Session } from '../../query/session.js';
import { badInput } from '../../util/errors.js';
import { forbidden, type Pin } from './pin.js';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

function encrypt(cursor: string, { cursorKey, tenant }: Pin): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, cursorKey, nonce).setAAD(Buffer.from(tenant));
  const encrypted = Buffer.concat([cipher.update(cursor), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), encrypted]).toString('base64url');
}

function decrypt(text: string, { cursorKey, tenant }: Pin): string {
  const bytes = Buffer.from(text, 'base64url');
  try {
    const decipher = createDecipheriv(CIPHER, cursorKey, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES })
      .setAAD(Buffer.from(tenant))
      .setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
  } catch {
    throw badInput("after is not a cursor of this token's pin. Pass the previous page's pageInfo.endCursor unchanged.");
  }
}

/** The arguments that a pinned token gave, with their cursor decrypted. */
export function withPlainCursor<Arguments extends GroupArguments | EventArguments>(
  args: Arguments,
  pin: Pin,
): Arguments {
  return { ...args, after: typeof args.after === 'string' ? decrypt(args.after, pin) : null };
}

/** A count result that hides information about the whole store. Its selection must already include the pin. */
export class PinnedCountResult extends CountResult {
  readonly #dataset: Dataset;
  readonly #pin: Pin;
  readonly #isLive: boolean;

  constructor(session: Session, selection: Selection, pin: Pin, isLive: boolean) {
    super(session, selection);
    this.#dataset = selection.dataset;
    this.#pin = pin;
    this.#isLive = isLive;
  }

  override async groups(args: GroupArguments): Promise<GroupPage> {
    const { by, orderBy, having } = args;
    const measures = [orderBy?.score, ...readHaving(this.#dataset, having).map(({ measure }) => measure)];
    this.#pin.checkOpen([...by, ...measures.flatMap((each) => (typeof each === 'object' ? each.name : []))]);
    const page = await super.groups(withPlainCursor(args, this.#pin));
    return { ...this.#withEncryptedCursor(page), nodes: page.nodes, otherTotal: () => page.otherTotal() };
  }

  override async events(args: EventArguments): Promise<EventPage> {
    const page = await super.events(withPlainCursor(args, this.#pin));
    return { ...this.#withEncryptedCursor(page), nodes: page.nodes, rolledUp: () => page.rolledUp() };
  }

  /** Fields are listed rather than spread, so that a new one fails to compile until it has been checked for leaks. */
  #withEncryptedCursor(page: Page): Page {
    const encrypted = (name: 'startCursor' | 'endCursor') => (): string | null => {
      // The cursor changes with every tenant's writes, so a subscription would reveal when they happen.
      if (this.#isLive) throw forbidden(`A pinned token gets no ${name} in a subscription. Page with a query.`);
      const cursor = page[name]();
      return cursor && encrypt(cursor, this.#pin);
    };
    const { hasNextPage, hasPreviousPage } = page;
    return { hasNextPage, hasPreviousPage, startCursor: encrypted('startCursor'), endCursor: encrypted('endCursor') };
  }

  override plan(): never {
    throw forbidden(
      'plan is about the whole store, and this token is pinned. Leave it out, or use a token without pins.',
    );
  }
}
