// Reads JSON whose events are a list inside an object, such as `{"Records": [...]}`, as if it were just that list.
import { badInput, quote } from '../../util/errors.js';
import type { Sample } from '../cells/cells.js';
import { listNames } from '../columns/columns.js';
import { ChunkReader } from '../io/chunk-reader.js';
import type { SplitOptions } from '../split.js';
import { sampleJson } from './json-format.js';
import { ListScanner } from './list-scanner.js';

const BYTE_ORDER_MARK = Buffer.from('\ufeff');
/** An empty list says nothing of its items, so only its name can show that it stands for events. */
const USUAL_LIST_NAME = /(?:^|\.)(?:records|data|items|events|results|value|entries|rows|logs)$/i;
const KEYS_MAX = 2000;

/** How much a record resembles an event: it has the time, only some other field, or neither. */
export type Likeness = 'time' | 'fields' | 'none';

export interface WrapperOptions extends Pick<SplitOptions, 'limits' | 'flushAfterMs' | 'records' | 'signal'> {
  readonly name: string;
  /** Whether no dataset is known. One object with a time may then still be a wrapper. */
  readonly isInferring: boolean;
  likenessOf(sample: Sample): Likeness;
  onNotice?(message: string): void;
}

interface FirstObject {
  /** Undefined if it is longer than an event may be, or is never closed. */
  readonly text: string | undefined;
  readonly keys: readonly string[];
  readonly lists: readonly string[];
  readonly emptyLists: readonly string[];
}

const withoutMark = (bytes: Buffer): Buffer =>
  bytes.subarray(0, BYTE_ORDER_MARK.length).equals(BYTE_ORDER_MARK) ? bytes.subarray(BYTE_ORDER_MARK.length) : bytes;

/** Undefined unless the text begins with an object. It consumes nothing. */
async function peekFirstObject(reader: ChunkReader, bytesMax: number): Promise<FirstObject | undefined> {
  const [keys, lists, emptyLists] = [new Set<string>(), new Set<string>(), new Set<string>()];
  let held = withoutMark(await reader.peek(1));
  let scanned = 0;
  let text: string | undefined;
  const scanner = new ListScanner({
    onKey: (path) => keys.size < KEYS_MAX && keys.add(path),
    onList: (path, isEmpty) => !(isEmpty ? emptyLists : lists).add(path),
    onObjectEnd(end) {
      text = held.toString('utf8', 0, scanned + end);
      return false;
    },
    onStray() {},
  });
  while (text === undefined && scanned <= bytesMax) {
    if (!/^\s*(?:\{|$)/.test(held.toString('latin1', 0, 1024))) return undefined;
    scanner.scan(held.subarray(scanned));
    scanned = held.length;
    if (text !== undefined || reader.hasEnded) break;
    held = withoutMark(await reader.peek((await reader.peek(0)).length + 1));
  }
  return { text, keys: [...keys], lists: [...lists], emptyLists: [...emptyLists] };
}

async function isOnlyObject(reader: ChunkReader, text: string, flushAfterMs = Infinity): Promise<boolean> {
  const end = Buffer.byteLength(text);
  const held = withoutMark(await reader.peek(end + 1024, performance.now() + flushAfterMs));
  return reader.hasEnded && held.toString('latin1', end).trim() === '';
}

function itemsOf(text: string, path: string): Sample {
  const parts: Buffer[] = [];
  const visitor = { onList: (found: string) => found === path, onText: (bytes: Buffer) => parts.push(bytes) };
  new ListScanner({ ...visitor, onObjectEnd: () => false, onStray() {} }).scan(Buffer.from(text));
  return sampleJson(Buffer.concat(parts).toString(), 'array');
}

function severalLists(name: string, paths: readonly string[]): Error {
  return badInput(
    `${name}: The object has several lists: ${listNames(paths)}. Say which holds the events, as in --records ${quote(paths[0])}.`,
  );
}

/** The path of the list that holds the events. Undefined if the text is not wrapped. */
export async function findWrappedList(reader: ChunkReader, options: WrapperOptions): Promise<string | undefined> {
  const { name, records, isInferring, likenessOf } = options;
  const first = await peekFirstObject(reader, options.limits.recordBytes);
  if (!first) return undefined;
  const { text, keys, lists, emptyLists } = first;
  if (records !== undefined && (text === undefined || [...lists, ...emptyLists].includes(records))) return records;
  if (records === undefined && lists.length + emptyLists.length === 0) return undefined;
  const outer = likenessOf(text === undefined ? { columns: keys, rows: [] } : sampleJson(text, 'sequence'));
  if (records !== undefined) {
    if (outer === 'time') return undefined;
    throw badInput(`${name}: The object has no list ${quote(records)}. Give --records one of: ${listNames(lists)}.`);
  }
  const timed = text === undefined ? undefined : lists.find((path) => likenessOf(itemsOf(text, path)) === 'time');
  if (outer === 'time' && !isInferring) {
    if (timed !== undefined)
      options.onNotice?.(
        `${name}: Each object is read as one event. If the events are in its list, give --records ${quote(timed)}.`,
      );
    return undefined;
  }
  if (text !== undefined) {
    const hasEvents = timed !== undefined;
    const isWrapperIfAlone = outer === 'none' || (outer === 'time' && hasEvents);
    const isWrapper =
      (hasEvents && outer !== 'time') || (isWrapperIfAlone && (await isOnlyObject(reader, text, options.flushAfterMs)));
    if (!isWrapper) return undefined;
  }
  if (lists.length > 1) throw severalLists(name, lists);
  return lists[0] ?? emptyLists.find((path) => USUAL_LIST_NAME.test(path));
}

/** The lists at `path`, of one object or of several in a row, as one array. Each item keeps its line. */
export function unwrapped(reader: ChunkReader, path: string, { name, records, signal }: WrapperOptions): ChunkReader {
  let parts: Buffer[] = [Buffer.from('[')];
  let [hasList, hasItems] = [false, false];
  const scanner = new ListScanner({
    onList(found, isEmpty) {
      if (found !== path && !isEmpty && records === undefined) throw severalLists(name, [path, found]);
      hasList ||= found === path;
      if (found !== path || isEmpty) return false;
      if (hasItems) parts.push(Buffer.from(','));
      hasItems = true;
      return true;
    },
    onText: (bytes) => parts.push(bytes),
    onObjectEnd() {
      if (!hasList)
        throw badInput(
          `${name}: One of its objects has no list of events in ${quote(path)}. Give that a file of its own.`,
        );
      hasList = false;
      return true;
    },
    onStray() {
      throw badInput(`${name}: There is more text after the JSON object. Remove it.`);
    },
  });
  async function* chunks(): AsyncGenerator<Buffer> {
    const head = await reader.peek(BYTE_ORDER_MARK.length);
    reader.skip(head.length - withoutMark(head).length);
    for await (const chunk of reader) {
      scanner.scan(chunk);
      yield Buffer.concat(parts);
      parts = [];
    }
    if (scanner.isInsideObject)
      throw badInput(
        `${name}: The JSON object is never closed. The file may be cut short, or a quote or bracket is missing.`,
      );
    yield Buffer.from(']');
  }
  return new ChunkReader(chunks(), signal);
}
