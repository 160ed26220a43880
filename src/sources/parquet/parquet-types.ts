// Converts Parquet values to cells. hyparquet would round decimals and lose whether a time is local, so it is given a
// schema without those annotations, and the raw values are converted here.

import type { SchemaElement } from 'hyparquet';
import type { FieldType } from '../../model/schema/dataset.js';
import { UNIT_MS } from '../../model/time/time.js';
import { formatScaled, toExact } from '../../util/exact.js';
import { CalendarDay, ExactNumber, TypedTime } from '../cells/cells.js';

export type CellMaker = (value: never) => unknown;

const UNITS_PER_MS: Record<string, bigint> = { MILLIS: 1n, MICROS: 1000n, NANOS: 1_000_000n };
const UNSUPPORTED = /^(?:LIST|MAP|TIME$|TIME_|INTERVAL|BSON|VARIANT|GEOMETRY|GEOGRAPHY|FILE)/;
const CONVERTED_HERE = /^(?:DECIMAL|DATE|TIMESTAMP|JSON|INTERVAL|BSON)/;

const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Decodes UTF-8. Invalid text is returned as bytes, which every field then refuses. */
function textOf(bytes: Uint8Array): string | Uint8Array {
  try {
    return bytes && decoder.decode(bytes);
  } catch {
    return bytes;
  }
}

function floorToMs(units: bigint, unitsPerMs: bigint): number {
  const ms = Number(units / unitsPerMs);
  return units < 0n && units % unitsPerMs !== 0n ? ms - 1 : ms;
}

export const PARSERS = {
  stringFromBytes: textOf,
  /** Called only for INT96, since `bareElement` removes the annotations of all other timestamps. */
  timestampFromNanoseconds: (nanos: bigint): number => floorToMs(nanos, UNITS_PER_MS.NANOS),
};

function annotationOf(element: SchemaElement): string {
  return element.logical_type?.type ?? element.converted_type ?? '';
}

export function unsupportedType(element: SchemaElement): string | undefined {
  if (element.repetition_type === 'REPEATED') return 'LIST';
  return UNSUPPORTED.test(annotationOf(element)) ? annotationOf(element) : undefined;
}

/** The field type that best matches a Parquet column. */
export function fieldTypeFor(element: SchemaElement): FieldType {
  const annotation = annotationOf(element);
  if (annotation === 'DECIMAL') return 'Decimal';
  if (annotation === 'DATE' || annotation.startsWith('TIMESTAMP') || element.type === 'INT96') return 'Timestamp';
  if (annotation === 'FLOAT16' || element.type === 'FLOAT' || element.type === 'DOUBLE') return 'Float';
  if (element.type === 'INT32' || element.type === 'INT64') return 'Long';
  return element.type === 'BOOLEAN' ? 'Boolean' : 'String';
}

export function bareElement(element: SchemaElement): SchemaElement {
  if (!CONVERTED_HERE.test(annotationOf(element))) return element;
  return { ...element, converted_type: undefined, logical_type: undefined };
}

/** A decimal's unscaled value, which Parquet stores as an integer or as big-endian two's complement bytes. */
function unitsOf(value: number | bigint | Uint8Array): number | bigint {
  if (!(value instanceof Uint8Array)) return value;
  return BigInt.asIntN(value.length * 8, BigInt(`0x0${Buffer.from(value).toString('hex')}`));
}

export function cellMakerFor(element: SchemaElement): CellMaker {
  const { logical_type: logical, type } = element;
  const annotation = annotationOf(element);
  if (annotation === 'DECIMAL') {
    const scale = (logical?.type === 'DECIMAL' ? logical.scale : element.scale) ?? 0;
    return (value: number | bigint | Uint8Array) => new ExactNumber(formatScaled(unitsOf(value), scale));
  }
  if (annotation === 'DATE') return (days: number) => new CalendarDay(days * UNIT_MS.DAY);
  if (annotation.startsWith('TIMESTAMP')) {
    const unitsPerMs = UNITS_PER_MS[logical?.type === 'TIMESTAMP' ? logical.unit : annotation.split('_')[1]];
    const isLocal = logical?.type === 'TIMESTAMP' && !logical.isAdjustedToUTC;
    return (units: bigint) => new TypedTime(floorToMs(units, unitsPerMs), isLocal);
  }
  if (type === 'INT96') return (ms: number) => new TypedTime(ms, false);
  if (type === 'INT64') return toExact;
  return (value: unknown) => (value instanceof Uint8Array ? textOf(value) : value);
}
