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

export type FieldRole = 'time' | 'dimension' | 'measure' | 'eventId';

export interface Entity {
  readonly type: string;
  readonly key: string;
  readonly field: string;
}

export interface Field<Type extends FieldType = FieldType> {
  readonly name: string;
  readonly type: Type;
  readonly required: boolean;
  /** Decimal places. Zero for all types but Decimal. */
  readonly scale: number;
  readonly source: Source;
  readonly description?: string;
  readonly isInternal?: boolean;
  readonly entity?: Entity;
  /** The names that other definitions have given it. */
  readonly otherNames?: readonly string[];
  /** Its name in the store's records, if that is another. */
  readonly storedName?: string;
  /** The scale that it was first stored with, if that has grown. */
  readonly firstScale?: number;
  /** Set for a Long that was first stored as an Int. */
  readonly wasInt?: boolean;
  /** What the definition says, if that is narrower than what the store has. */
  readonly declared?: Pick<Field, 'type' | 'scale'>;
  /** Set if the store has it and the definition leaves it out. Its values are kept, and the API lacks it. */
  readonly isHidden?: boolean;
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

export const storedNameOf = ({ name, storedName }: Field): string => storedName ?? name;
export const allNamesOf = ({ name, otherNames = [] }: Field): string[] => [name, ...otherNames];

export const isClosedToPins = ({ isInternal, isHidden }: Field): boolean => Boolean(isInternal || isHidden);

/** Whether a caller is shown none of the field's values. */
export const isUnseen = (field: Field, isPinned: boolean): boolean =>
  isPinned ? isClosedToPins(field) : Boolean(field.isHidden);

export function roleOf({ time, eventId, measures }: Dataset, field: Field): FieldRole {
  if (field === time || field === eventId?.field) return field === time ? 'time' : 'eventId';
  return measures.includes(field as Measure) ? 'measure' : 'dimension';
}

/** The dataset with these fields in place of its own. */
export function withFields(dataset: Dataset, fields: readonly { role: FieldRole; field: Field }[]): Dataset {
  const having = (role: FieldRole): Field[] => fields.flatMap((each) => (each.role === role ? each.field : []));
  return {
    ...dataset,
    time: having('time')[0] as Field<'Timestamp'>,
    dimensions: having('dimension') as Dimension[],
    measures: having('measure') as Measure[],
    eventId: dataset.eventId && { ...dataset.eventId, field: having('eventId')[0] as Dimension },
  };
}

export function withoutFields(dataset: Dataset, isLeftOut: (field: Field) => boolean | undefined): Dataset {
  const isKept = (field: Field): boolean => !isLeftOut(field);
  return { ...dataset, dimensions: dataset.dimensions.filter(isKept), measures: dataset.measures.filter(isKept) };
}

/** The dataset as its definition declares it, for the API's types. A Decimal keeps the scale that it is stored with. */
export function shownOf(dataset: Dataset): Dataset {
  const fields = fieldsOf(dataset).flatMap((field) => {
    const shown = field.declared ? { ...field, type: field.declared.type } : field;
    return field.isHidden ? [] : { role: roleOf(dataset, field), field: shown };
  });
  return withFields(dataset, fields);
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
