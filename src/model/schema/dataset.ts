// The types of a validated dataset definition.
import type { StorageGranularity, TimeChunk, TimeUnit } from '../time/time.js';
import type { DimensionType } from '../values/values.js';

export type MeasureType = 'Int' | 'Long' | 'Float' | 'Decimal';
export type FieldType = DimensionType | MeasureType | 'Timestamp';
export type PartitionMethod = 'RANGE' | 'HASH' | 'DYNAMIC';

export interface Source {
  readonly column?: string;
  /** For a time that is spread over several columns. */
  readonly columns?: readonly string[];
  readonly format?: string;
  readonly timeZone?: string;
  readonly nullIf?: readonly string[];
}

export interface Field<Type extends FieldType = FieldType> {
  readonly name: string;
  readonly type: Type;
  readonly required: boolean;
  /** Decimal places. Zero for all types but Decimal. */
  readonly scale: number;
  readonly source: Source;
  readonly description?: string;
}

export type Dimension = Field<DimensionType>;

export interface Measure extends Field<MeasureType> {
  /** Given for a gauge: the dimensions of which each combination of values is one series. */
  readonly per?: readonly string[];
}

/** A measure that reports a level, which holds until the next value of its series. */
export type Gauge = Measure & { readonly per: readonly string[] };

/** What a definition or a load declared. Whatever is left out is chosen from the data. */
export interface PartitionOptions {
  readonly by?: PartitionMethod;
  readonly on?: readonly string[];
  readonly timeChunk?: TimeChunk;
  readonly targetRows?: number;
  readonly maxRows?: number;
  /** Raw text, which `boundValues` parses as values of the first partition dimension. */
  readonly bounds?: readonly string[];
  readonly splitAbove?: number;
  readonly sketchK?: number;
}

/** A checked definition. It is plain data, so that it can be sent to a worker. */
export interface Dataset {
  readonly name: string;
  readonly description?: string;
  readonly granularity: StorageGranularity;
  readonly timeUnit: TimeUnit;
  /** If absent, events never expire. */
  readonly retentionMs?: number;
  readonly time: Field<'Timestamp'>;
  readonly dimensions: readonly Dimension[];
  readonly measures: readonly Measure[];
  readonly eventId?: { readonly field: Dimension; readonly windowMs: number };
  /** True if it has an event id. Each event is then stored by itself, where other datasets roll equal events up. */
  readonly keepsEvents: boolean;
  /** The declared indexes. */
  readonly indexes: readonly (readonly string[])[];
  readonly partition: PartitionOptions;
  /** The definition as written, which is what the store keeps. */
  readonly sdl: string;
}

export function gaugesOf({ measures }: Pick<Dataset, 'measures'>): Gauge[] {
  return measures.filter((measure): measure is Gauge => measure.per !== undefined);
}

/** Every field that an event may carry. */
export function fieldsOf(dataset: Dataset): Field[] {
  return [
    dataset.time,
    ...(dataset.eventId ? [dataset.eventId.field] : []),
    ...dataset.dimensions,
    ...dataset.measures,
  ];
}
