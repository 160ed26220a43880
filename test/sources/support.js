// Helpers that read text, streams and files through the source readers, without a store.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { valueAt } from '../../src/columnar/rows.js';
import { DEFAULT_LIMITS } from '../../src/model/limits.js';
import { parseDefinition } from '../../src/model/schema/definition.js';
import { formatTime, UNIT_MS } from '../../src/model/time/time.js';
import { toOutput } from '../../src/model/values/coerce.js';
import { Members } from '../../src/sources/archives/members.js';
import { readSplit, splitInput } from '../../src/sources/formats.js';
import { readFirstFile } from '../../src/sources/infer/first-file.js';
import { inspectInput } from '../../src/sources/infer/inspect.js';
import { fileInput } from '../../src/sources/io/inputs.js';

export const scratchDir = mkdtempSync(join(tmpdir(), 'tallyql-sources-'));

/** A dataset with these fields, and with a time named `t` unless they have their own. */
export function dataset(fields = '', settings = '') {
  const time = fields.includes('Timestamp') ? '' : 't: Timestamp!';
  return parseDefinition(`type Event @dataset${settings} { ${time} ${fields} }`, 'test')[0];
}

/** An input that can be opened only once. */
export function stream(content, chunkBytes = 65_536) {
  const bytes = Buffer.from(content);
  let isOpened = false;
  return {
    name: 'in',
    async *open() {
      if (isOpened) throw new Error('The stream was opened twice.');
      isOpened = true;
      for (let at = 0; at < bytes.length; at += chunkBytes) yield bytes.subarray(at, at + chunkBytes);
    },
  };
}

let files = 0;

export function file(content) {
  const path = join(scratchDir, `file-${files++}`);
  writeFileSync(path, content);
  return fileInput(path, 'in');
}

function eventsOf(rows, { granularity, dimensions, measures }) {
  return Array.from({ length: rows.length }, (_, row) => [
    formatTime(rows.ticks[row] * UNIT_MS[granularity]),
    ...dimensions.map((field) => toOutput(valueAt(rows.dimensions.get(field.name), row), field)),
    ...measures.map((field) => {
      const { present, sums } = rows.measures.get(field.name);
      return present[row] ? toOutput(sums[row], field) : null;
    }),
  ]);
}

/** Reads an input, or text, as a load does. An event is `[time, ...dimensions, ...measures]`. */
export async function read(source, definition, { keepsGoing = true, within, ...given } = {}) {
  const options = { ...given, limits: { ...DEFAULT_LIMITS, ...given.limits } };
  const input = source.open ? source : stream(source);
  const result = { events: [], problems: [], rejected: [], notices: [], parts: [], inputBytes: 0 };
  const onNotice = (notice) => result.notices.push(notice);
  let position = 1;
  for await (const split of splitInput(input, definition, { splitBytes: 1 << 20, scratchDir, onNotice, ...options })) {
    const part = await readSplit(structuredClone(split), definition, { keepsGoing, within, limits: options.limits });
    position += split.positionsBefore;
    for (const { offset, problem, text } of part.badRecords) {
      result.problems.push(`${split.unit} ${position + offset}: ${problem}`);
      result.rejected.push(text);
    }
    position += part.positions;
    for (const event of eventsOf(part.rows, definition)) result.events.push(event);
    result.parts.push(part);
    result.inputBytes += split.inputBytes;
  }
  return result;
}

/** Reads an input by an inferred definition, as a first load does. An event is an object of its fields that are not null. */
export async function inferred(source, { limits, ...given } = {}) {
  const notices = [];
  const options = { ...given, scratchDir, limits: { ...DEFAULT_LIMITS, ...limits } };
  const inputs = [source.open ? source : stream(source)];
  const { sdl, records } = await readFirstFile(inputs, options, (first) => inspectInput(first, options));
  const [definition] = parseDefinition(sdl, 'inferred');
  const names = [definition.time, ...definition.dimensions, ...definition.measures].map(({ name }) => name);
  const found = [];
  const members = new Members(inputs, { ...options, onNotice: (notice) => notices.push(notice) });
  for await (const member of members.of(inputs[0]))
    found.push(...(await events(member, definition, { records, ...options })));
  const named = (event) =>
    event.flatMap((value, at) => (value === null ? [] : [[at === 0 ? 'time' : names[at], value]]));
  return { sdl, notices, events: found.map((event) => Object.fromEntries(named(event))) };
}

/** The events of an input that must have no bad record. */
export async function events(source, definition, options) {
  const { events, problems } = await read(source, definition, options);
  if (problems.length > 0) throw new Error(problems[0]);
  return events;
}

/** The same, without their times. */
export async function values(source, definition, options) {
  return (await events(source, definition, options)).map((event) => event.slice(1));
}
