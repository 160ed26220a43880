// The oracle's half for loads: how much of each input is in the store, and whether loading it again may be refused.
import { recordsAsLoaded } from './batches.js';
import { isInScope } from './oracle.js';

const hasId = ({ id }) => id !== null;

/** A batch under one folder value, or under none. Its path, and whether it comes through a pipe, do not matter. */
export class Input {
  publishedRows = 0;
  isFinished = false;
  #oracle;
  #definition;
  /** Its published rows, duplicates included. */
  #published = [];
  #stored = new Set();
  /** Its events that were removed since a load last accepted it. */
  #lost = [];
  #isTouched = false;
  /** A replacement stores every row anew, but a pipe is not known for that input until it ends. */
  #wasTouched = false;
  #dimensionCounts = new Set();

  constructor({ oracle, definition }, batch, folder) {
    this.#oracle = oracle;
    this.#definition = definition;
    this.batch = batch;
    this.folder = folder;
    this.key = batch.style === 'keyed' ? `load-${batch.number}` : undefined;
    this.records = recordsAsLoaded(batch, folder);
  }

  get isReadable() {
    return !this.#definition.has('fee') || this.batch.columns.includes('fee');
  }

  /** The events of the rows that are not yet published, up to `end`. */
  pending(end = this.records.length) {
    return this.records.slice(this.publishedRows, end).map((record) => this.#oracle.toEvent(record));
  }

  /** Whether a load of it must be refused: 'always', 'never' or 'maybe'. */
  refusal(isPipe) {
    if (this.isFinished && this.key !== undefined) return 'never';
    const isKnownByBytes = this.isFinished && !isPipe;
    if (!isKnownByBytes && !this.isReadable) return 'always';
    const idsDecide = !this.isFinished && this.#published.every(hasId);
    if (idsDecide) return 'never';
    if (this.#lost.length === 0) return this.#isTouched || (isPipe && this.#wasTouched) ? 'maybe' : 'never';
    // A skip in place of these refusals leaves the counts as they are. A pipe's duplicates are dropped before it is
    // recognised, and an input that was resumed under more dimensions is remembered with only the later ones.
    return (isPipe && this.#lost.every(hasId)) || this.#dimensionCounts.size > 1 ? 'maybe' : 'always';
  }

  /** Publishes the rows up to `end`, and gives the number of events that this adds. */
  publish(end, { checksIds = true } = {}) {
    const offered = this.pending(end);
    const added = checksIds ? this.#oracle.newAmong(offered) : offered;
    this.#oracle.add(added);
    for (const event of added) this.#stored.add(event);
    if (offered.length > 0) this.#dimensionCounts.add(this.#definition.dimensions.length);
    this.#published.push(...offered);
    this.publishedRows += offered.length;
    this.acceptLosses();
    return added.length;
  }

  finish(options) {
    this.isFinished = true;
    return this.publish(this.records.length, options);
  }

  /** A store that has once passed over a removal need not refuse the input for it later. */
  acceptLosses() {
    this.#lost = [];
  }

  /** For a replacement by this input, which has removed all of its earlier events. */
  startOver() {
    this.#wasTouched ||= this.#isTouched;
    this.#isTouched = false;
    this.#published = [];
    this.#dimensionCounts.clear();
    this.publishedRows = 0;
  }

  noteRemoval(scope, removed) {
    this.#lost.push(...removed.filter((event) => this.#stored.has(event)));
    // A row that was a duplicate stands for an event of another write, which the store cannot tell from its own.
    this.#isTouched ||= removed.length > 0 && this.#published.some((event) => isInScope(event, scope));
  }
}
