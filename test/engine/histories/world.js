// One history under way: a real store, and beside it the oracle's idea of that store.
import { rmSync } from 'node:fs';
import { expect } from 'vitest';
import { orphanRuns } from '../../support/records.js';
import { TestStore } from '../../support/store.js';
import { expectedAnswers, storedAnswers } from './answers.js';
import { makeBatches } from './batches.js';
import { Definition } from './definition.js';
import { Input } from './inputs.js';
import { Oracle } from './oracle.js';

export class World {
  /** What has happened so far, for the report of a failure. */
  log = [];
  #settings;
  #inputs = new Map();
  #removedBy = new Set();

  constructor({ definition, settings, batches }) {
    this.definition = new Definition(definition);
    this.oracle = new Oracle(this.definition);
    this.batches = makeBatches(batches, this.definition);
    this.#settings = settings;
  }

  get storeOptions() {
    return { ...this.#settings, sdl: this.definition.sdl, workers: 1 };
  }

  /** Runs `work` on an empty store. A long run cannot keep its thousands of stores until the test ends. */
  async withStore(work) {
    const store = await TestStore.open(this.storeOptions);
    try {
      await work(store);
      await store.close();
      expect(store.failures).toEqual([]);
    } finally {
      await store.close();
      rmSync(store.folder, { recursive: true });
      Object.assign(store, { engine: undefined, graphql: undefined });
    }
  }

  input({ batch: number, folder }) {
    const batch = this.batches[number];
    const ownFolder = batch.style === 'folder' ? folder : undefined;
    const name = `${number} ${ownFolder}`;
    if (!this.#inputs.has(name)) this.#inputs.set(name, new Input(this, batch, ownFolder));
    return this.#inputs.get(name);
  }

  /** As `Input.refusal`, but bytes that are remembered without a folder stand for the same bytes under any. */
  refusal(input, isPipe) {
    const piped = this.input({ batch: input.batch.number });
    const isTakenForPiped = !input.isFinished && piped.isFinished;
    return isTakenForPiped && (piped.refusal(false) !== 'never' || !input.isReadable) ? 'maybe' : input.refusal(isPipe);
  }

  /** The inputs that have the same bytes, under any folder, and of which something is published. */
  loadedCopiesOf({ batch }) {
    return [...this.#inputs.values()].filter((input) => input.batch === batch && input.publishedRows > 0);
  }

  /** Removes events from the oracle, and gives their number. */
  remove(scope) {
    const removed = this.oracle.remove(scope);
    for (const input of this.#inputs.values()) input.noteRemoval(scope, removed);
    if (removed.length > 0) this.#removedBy.add(scope.condition?.role);
    return removed.length;
  }

  /** Whether a filter on this dimension has removed any event. */
  hasRemovedBy(role) {
    return this.#removedBy.has(role);
  }

  async expectAnswers(store = this.store) {
    const { definition, oracle } = this;
    expect(await storedAnswers(store, definition), 'the answers').toEqual(expectedAnswers(oracle.events, definition));
  }

  async expectNoOrphanRuns() {
    // A merge in the background has runs that are not yet committed.
    if (this.#settings.compactsInBackground)
      await this.store.reopen({ ...this.storeOptions, compactsInBackground: false });
    const { sweeper } = this.store.engine.writer().services;
    await this.store.engine.writer().idle();
    await sweeper.idle();
    expect(await orphanRuns(this.store.engine), 'orphan runs').toEqual([]);
  }
}
