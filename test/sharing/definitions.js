// Seeded histories in which deployments with an old and a new definition share one store, against a brute-force count.
// `newStore` is as in suite.js.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Random } from '../soak/random.js';
import { dataset } from '../support/server.js';
import { times } from '../support/store.js';
import { joinNodes } from './support.js';

const OLD = { area: 'region', money: 'cost', scale: 2 };
const NEW = { area: 'zone', money: 'price', scale: 4 };

function sdlOf(names, id) {
  return names === OLD
    ? dataset(
        `${id} region: String code: Int cost: Decimal @measure(scale: 2)`,
        '@dataset @index(on: ["region", "code"])',
      )
    : dataset(
        `${id} plan: String code: Long zone: String @renamedFrom(name: "region")
         price: Decimal @measure(scale: 4) @renamedFrom(name: "cost")`,
        '@dataset @index(on: ["code"])',
      );
}

/** `units` are ten-thousandths. */
const decimalOf = (units, scale) => (units / 10_000).toFixed(scale);
const sumOf = (events) => events.reduce((sum, { units }) => sum + units, 0);
const isFine = (units) => units % 100 !== 0;
const isLong = (code) => code !== null && code !== (code | 0);

class History {
  events = [];
  snapshot;
  /** The ways in which it has been exercised. */
  seen = new Set();
  #made = 0;

  constructor(random, hasIds) {
    Object.assign(this, { random, hasIds });
  }

  draw({ names }) {
    const { random } = this;
    const isWide = names === NEW && random.below(8) === 0;
    return times(1 + random.below(30), () => ({
      id: `e${this.#made++}`,
      timestamp: random.below(200),
      area: random.pick(['eu', 'us', 'asia', null]),
      code: random.pick([null, -3, 4, 200, 70_000, random.below(9), ...(isWide ? [2 ** 40, -(2 ** 40)] : [])]),
      units: 100 * random.below(5000) + (isWide ? random.below(3) * 50 : 0),
      plan: names === NEW ? random.pick(['pro', null]) : null,
    }));
  }

  inputsOf({ names }, events) {
    return events.map(({ id, timestamp, area, code, units, plan }) => ({
      ...(this.hasIds && { id }),
      ...(names === NEW && { plan }),
      timestamp,
      code,
      [names.area]: area,
      [names.money]: decimalOf(units, names.scale),
    }));
  }

  async step(node, nodes) {
    const { random } = this;
    const kinds = ['ingest', 'ingest', 'load', 'flush', 'compact', 'void', 'void one', 'erase', 'snapshot'];
    const kind = random.pick(node.isOutdated ? kinds.slice(0, 3) : kinds);
    if (kind === 'ingest' || kind === 'load') await this.#add(node, kind, random.pick(nodes));
    else if (kind === 'flush') await node.engine.writer().flusher.flushThrough();
    else if (kind === 'compact') await node.engine.compact();
    else if (kind === 'snapshot') {
      if (!this.snapshot) await node.query('mutation { createSnapshot(name: "s") { name } }');
      this.snapshot ??= [...this.events];
    } else await this.#remove(node, kind, nodes);
    this.seen.add(kind);
  }

  async #add(node, kind, other) {
    const events = this.draw(node);
    const key = events[0].id;
    await (kind === 'load' ? node.load(this.inputsOf(node, events)) : node.ingest(this.inputsOf(node, events), key));
    this.events.push(...events);
    if (kind === 'ingest' && node.names === OLD)
      expect((await other.ingest(this.inputsOf(other, events), key)).accepted, 'a retry').toBe(0);
  }

  async #remove(node, kind, nodes) {
    const { id, area, code } = this.random.pick(this.events) ?? {};
    if (!area || code === null || isLong(code)) return;
    const isById = kind === 'void one' && this.hasIds;
    const where = isById ? `id: { eq: "${id}" }` : `${node.names.area}: { eq: "${area}" }, code: { eq: ${code} }`;
    const stays = (event) => (isById ? event.id !== id : event.area !== area || event.code !== code);
    let isDone = false;
    const removing = node
      .query(`mutation { change: ${kind.split(' ')[0]}(where: { ${where} }) { removed } }`)
      .finally(() => {
        isDone = true;
      });
    // An erasure waits until the others have said that they no longer read older versions.
    while (await Promise.race([removing, sleep(50)]).then(() => !isDone))
      for (const { engine } of nodes) await engine.catalog.refreshIfStale()?.then(() => engine.catalog.write({}));
    const { change } = await removing;
    expect(change.removed).toBe(this.events.length - this.events.filter(stays).length);
    this.events = this.events.filter(stays);
    if (kind === 'erase') this.snapshot = this.snapshot?.filter(stays);
  }

  /** An old definition may refuse only what it cannot show. One that predates the widening can tell that only by block. */
  async #expect(node, args, selection, wanted, { shown = [], keys = [] } = {}) {
    const { data, errors } = await node.request(`{ getCount${args && `(${args})`} { ${selection} } }`);
    const cannotShow = node.names === OLD && (shown.some(isFine) || keys.some(isLong));
    if (!errors) return expect([data.getCount, cannotShow], `${args} ${selection}`).toEqual([wanted, false]);
    const isByBlock = node.isOutdated && shown.length > 0 && errors[0].message.includes('more places than');
    expect(cannotShow || isByBlock, `${args} ${selection}: ${errors[0].message} ${node.failures.at(-1)?.stack}`).toBe(
      true,
    );
    expect(errors[0].message).toMatch(/places|does not fit in an Int/);
    this.seen.add(isByBlock ? 'refused by block' : 'refused');
  }

  async check(node) {
    const { area, money, scale } = node.names;
    const bound = this.random.below(300);
    const filters = [
      ['', this.events],
      [`where: { code: { lt: ${bound} } }`, this.events.filter(({ code }) => code !== null && code < bound)],
      [`${area}: "eu", timestampFrom: 50`, this.events.filter((each) => each.area === 'eu' && each.timestamp >= 50)],
      ...(this.snapshot ? [['asOf: "s"', this.snapshot]] : []),
      ...(node.names === NEW ? [['plan: "pro"', this.events.filter(({ plan }) => plan === 'pro')]] : []),
    ];
    for (const [args, events] of filters) {
      const codes = [...new Set(events.map(({ code }) => code))].sort((a, b) => (a ?? -Infinity) - (b ?? -Infinity));
      const distinct = { code: codes.filter((code) => code !== null).length };
      await this.#expect(node, args, 'total distinct { code }', { total: events.length, distinct });
      const nodes = codes.map((code) => ({ key: { code }, total: events.filter((each) => each.code === code).length }));
      const groups = 'groups(by: [code], orderBy: KEY_ASC) { nodes { key { code } total } }';
      await this.#expect(node, args, groups, { groups: { nodes } }, { keys: codes });
      if (events.length === 0) continue;
      const amounts = events.map(({ units }) => units).sort((a, b) => a - b);
      const figures = { sum: sumOf(events), min: amounts[0], max: amounts.at(-1) };
      if (this.hasIds) figures['quantile(q: 0.5)'] = amounts[Math.ceil(amounts.length / 2) - 1];
      for (const [field, units] of Object.entries(figures)) {
        const wanted = { figure: { [money]: decimalOf(units, scale) } };
        await this.#expect(node, args, `figure: ${field} { ${money} }`, wanted, { shown: [units] });
      }
    }
    if (!this.hasIds) return;
    const costly = this.events.filter(({ units }) => units > 250_000).length;
    await this.#expect(node, `where: { ${money}: { gt: "25" } }`, 'total', { total: costly }, { shown: [0] });
  }
}

export function testDefinitions(newStore, { histories, steps }) {
  const first = Number(process.env.SEED ?? 1);
  const seeds = times(histories * Number(process.env.RUNS ?? 1), (index) => first + index);
  test('renames, widenings and going back change no answer, in any process', async () => {
    const seen = new Set();
    for (const seed of seeds) {
      const history = new History(new Random(seed), seed % 2 === 0);
      const id = history.hasIds ? 'id: ID @eventId' : '';
      const [running] = await joinNodes(await newStore(), 1, { sdl: sdlOf(OLD, id), blockRows: 8, leaseMs: 60_000 });
      const start = async (names) => Object.assign(await running.another({ sdl: sdlOf(names, id) }), { names });
      const nodes = [Object.assign(running, { names: OLD })];
      for (let step = 0; step < steps; step++) {
        if (step === steps / 4) {
          nodes.push(await start(NEW));
          running.isOutdated = true;
        }
        if (step === steps / 2) nodes.push(await start(OLD));
        await history.step(history.random.pick(nodes), nodes);
        await history.check(history.random.pick(nodes));
      }
      // The old definition, started again, has not put the new one out of date.
      await nodes[1].engine.compact();
      for (const node of nodes) await history.check(node);
      expect(nodes.flatMap(({ failures }) => failures.filter(({ code }) => code !== 'UNAVAILABLE'))).toEqual([]);
      for (const node of nodes) await node.close();
      for (const way of history.seen) seen.add(way);
    }
    expect([...seen]).toEqual(expect.arrayContaining(['load', 'compact', 'void', 'erase', 'refused']));
  });
}
