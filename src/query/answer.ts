import { type GroupArguments, type GroupPage, readGroupPage } from './groups.js';
import { Inquiry, type Plan } from './inquiry.js';
import type { Selection } from './selection.js';
import type { Session } from './session.js';
import { Line } from './sheet.js';

/** The result of `getCount`. */
export class Answer extends Line {
  readonly #inquiry: Inquiry;

  constructor(session: Session, selection: Selection) {
    const inquiry = new Inquiry(session, selection);
    super(inquiry.sheet, 0);
    this.#inquiry = inquiry;
  }

  groups(args: GroupArguments): Promise<GroupPage> {
    return this.#inquiry.track(readGroupPage(this.#inquiry, args));
  }

  plan(): Promise<Plan> {
    return this.#inquiry.plan();
  }
}
