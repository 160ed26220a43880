// The state of a running history: a real store, and the oracle's model of it.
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

  /** Runs `work` on an empty store and deletes it at once, since a long run creates thousands of stores in one test. */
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

  /** Like `Input.refusal`, but an input loaded without a folder also matches the same bytes under any folder. */
  refusal(input, isPipe) {
    const piped = this.input({ batch: input.batch.number });
    const isTakenForPiped = !input.isFinished && piped.isFinished;
    return isTakenForPiped && (piped.refusal(false) !== 'never' || !input.isReadable) ? 'maybe' : input.refusal(isPipe);
  }

  /** The inputs with the same bytes, under any folder, that are at least partly published. */
  loadedCopiesOf({ batch }) {
    return [...this.#inputs.values()].filter((input) => input.batch === batch && input.publishedRows > 0);
  }

  /** Removes events from the oracle, and returns their number. */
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
