// The oracle's model of loads: how much of each input is stored, and whether loading it again may be refused.
import { recordsAsLoaded } from './batches.js';
import { isInScope } from './oracle.js';

const hasId = ({ id }) => id !== null;

/** A batch, with the value of its `key=value` folder if any. It is the same input at any path or through a pipe. */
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
  /** A pipe is read only once, so at times the store cannot tell whether a removal took any of its rows. */
  #isUnclearToPipes = false;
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
    if (isPipe && this.#isUnclearToPipes) return 'maybe';
    if (this.#lost.length === 0) return this.#isTouched ? 'maybe' : 'never';
    // A pipe's duplicate ids are dropped before the input is recognised, so it may be skipped instead of refused.
    // Neither changes a count.
    return isPipe && this.#lost.every(hasId) ? 'maybe' : 'always';
  }

  /** Publishes the rows up to `end`, and returns the number of events added. */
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

  /** Once the store has accepted the input despite a removal, it need not refuse it for that removal later. */
  acceptLosses() {
    this.#lost = [];
  }

  /** Resets the model after a replacing load of this input, which removed all of its earlier events. */
  startOver() {
    // A pipe still matches the checkpoint of the rows that were replaced.
    this.#isUnclearToPipes ||= this.#isTouched;
    this.#isTouched = false;
    this.#published = [];
    this.#dimensionCounts.clear();
    this.publishedRows = 0;
  }

  noteRemoval(scope, removed) {
    this.#lost.push(...removed.filter((event) => this.#stored.has(event)));
    if (removed.length === 0) return;
    // A duplicate row corresponds to another write's event, which the store cannot tell from this input's own.
    const duplicates = this.records.filter(
      (_, row) => row < this.publishedRows && !this.#stored.has(this.#published[row]),
    );
    this.#isTouched ||= [...this.#published, ...duplicates].some((event) => isInScope(event, scope));
    // With its duplicates dropped, a pipe no longer shows at which row the gained dimension began to be stored.
    const spansGain = this.#dimensionCounts.size > 1 && this.#published.some(hasId);
    this.#isUnclearToPipes ||= spansGain && scope.condition?.role === 'extra';
  }
}
