// What the mock cluster cannot show: aborted transactions, and the framing of Java's producers.
import snappy from 'snappyjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DEFAULT_LIMITS } from '../../../src/model/limits.js';
import { readKafkaAddress } from '../../../src/sources/kafka/address.js';
import { DECOMPRESSORS } from '../../../src/sources/kafka/codecs.js';
import { committedFrom } from '../../../src/sources/kafka/committed.js';
import { readMessages } from '../../../src/sources/kafka/read-messages.js';
import { runWhole } from '../../../src/util/scheduling/time-slicer.js';
import { dataset } from '../support.js';

/** A word is a producer, then `!` for an abort marker or `.` for a commit marker. Producer `x` has no transactions. */
function logOf(words) {
  return words.split(' ').map(([producerId, marker], offset) => ({
    offset: String(offset),
    key: Buffer.of(0, 0, 0, marker === '.' ? 1 : 0),
    value: null,
    isControlRecord: marker !== undefined,
    batchContext: { producerId, inTransaction: producerId !== 'x' },
  }));
}

test('only committed messages are read, wherever a response begins and ends', () => {
  const log = logOf('a b x a c b a! a b! c c. a a. b b! x');
  const aborted = [
    { producerId: 'b', firstOffset: '13', last: 14 },
    { producerId: 'b', firstOffset: '1', last: 8 },
    { producerId: 'a', firstOffset: '0', last: 6 },
  ];
  for (let from = 0; from < log.length; from++) {
    for (let end = from + 1; end <= log.length; end++) {
      // As a broker does, it lists the transactions that overlap the response, and may begin it early.
      const abortedTransactions = aborted.filter(({ firstOffset, last }) => last >= from && firstOffset < end);
      const { messages, next } = committedFrom(from, {
        abortedTransactions,
        messages: log.slice(Math.max(0, from - (end % 2)), end),
      });
      const wanted = [2, 4, 7, 9, 11, 15].filter((offset) => offset >= from && offset < end);
      expect([messages.map(({ offset }) => offset), next], `${from} to ${end}`).toEqual([wanted, end]);
    }
  }
});

test("snappy in Java's framing", async () => {
  const blocks = ['first ', 'second'].map((text) => snappy.compress(Buffer.from(text)));
  const header = Buffer.from('\x82SNAPPY\0\0\0\0\x01\0\0\0\x01', 'latin1');
  const packed = Buffer.concat([header, ...blocks.flatMap((block) => [Buffer.of(0, 0, 0, block.length), block])]);
  expect(String(await DECOMPRESSORS.Snappy(packed))).toBe('first second');
});

test('a date in digits is rejected, and a time since 1970 that looks like one is not', () => {
  vi.setSystemTime('2030-03-30');
  onTestFinished(() => vi.useRealTimers());
  const messages = [20_240_501, '"2050010108"', 1_901_010_100, 200_001].map((t) => ({
    value: Buffer.from(`{"t":${t}}`),
  }));
  const { positions, rejected } = runWhole(readMessages(dataset(), messages, DEFAULT_LIMITS));
  expect([positions, rejected[0].message]).toEqual([[2, 3], expect.stringContaining('format: "yyyyMMdd"')]);
});

test('an address may have several brokers', () => {
  expect(readKafkaAddress('kafka://a,b.example:9093/usage.v1?dataset=Call')).toMatchObject({
    brokers: ['a:9092', 'b.example:9093'],
    topic: 'usage.v1',
    name: 'usage.v1',
    dataset: 'Call',
    tls: undefined,
  });
});

test.each([
  ['localhost:9092/usage', 'Write kafka://host:9092/topic'],
  ['kafka://localhost:9092', 'is not the address of a topic'],
  ['kafka://me:hidden@localhost/usage', /^(?!.*hidden).*Set KAFKA_USERNAME/],
  ['kafka://localhost/usage?datset=Call', 'Did you mean'],
  ['kafka://localhost/usage?tls=yes', 'Give true or false'],
  ['kafka://localhost/usage?sasl=gssapi', 'Choose from plain'],
])('refuses %s', (text, message) => expect(() => readKafkaAddress(text)).toThrow(message));
