// Reads the columns of a Parquet file as cells, through hyparquet.

import {
  type AsyncBuffer,
  asyncBufferFromFile,
  type ColumnData,
  type FileMetaData,
  parquetMetadataAsync,
  parquetRead,
  parquetSchema,
  type SchemaTree,
} from 'hyparquet';
import type { Limits } from '../../model/limits.js';
import type { FieldType } from '../../model/schema/dataset.js';
import { badInput, TallyError } from '../../util/errors.js';
import type { Sample } from '../cells/cells.js';
import { unreadable } from '../errors.js';
import type { ByteRanges } from '../split.js';
import { checkPageChecksums } from './parquet-checksums.js';
import { boundedCompressors, checkUnpackedSize } from './parquet-size.js';
import { bareElement, type CellMaker, cellMakerFor, fieldTypeFor, PARSERS, unsupportedType } from './parquet-types.js';

const SAMPLE_ROWS = 5000;

export interface ParquetColumn {
  /** Its path, joined by dots. */
  readonly name: string;
  readonly path: readonly string[];
  /** The name of its type, if no field can hold it. */
  readonly unsupported?: string;
  readonly fieldType: FieldType;
  readonly toCell: CellMaker;
}

export function cellOf(column: ParquetColumn, value: unknown): unknown {
  return value === null || value === undefined ? null : column.toCell(value as never);
}

function leavesOf(node: SchemaTree): ParquetColumn[] {
  const unsupported = unsupportedType(node.element);
  if (node.children.length > 0 && !unsupported) return node.children.flatMap(leavesOf);
  return [
    {
      name: node.path.join('.'),
      path: node.path,
      unsupported,
      fieldType: fieldTypeFor(node.element),
      toCell: cellMakerFor(node.element),
    },
  ];
}

function topNames(columns: readonly ParquetColumn[]): string[] {
  return [...new Set(columns.map(({ path }) => path[0]))];
}

async function withFileErrors<Result>(name: string, read: () => Promise<Result>): Promise<Result> {
  try {
    return await read();
  } catch (error) {
    const known = unreadable(error, name);
    if (known instanceof TallyError) throw known;
    throw badInput(`${name}: The Parquet data cannot be read (${(error as Error).message}). Write or fetch it again.`);
  }
}

export class ParquetFile {
  readonly columns: readonly ParquetColumn[];
  /** How many rows each row group has. */
  readonly groupRows: readonly number[];
  readonly #name: string;
  readonly #file: AsyncBuffer;
  readonly #metadata: FileMetaData;
  readonly #limits: Limits;

  static open(source: string | ByteRanges, name: string, limits: Limits): Promise<ParquetFile> {
    return withFileErrors(name, async () => {
      const file = typeof source === 'string' ? await asyncBufferFromFile(source) : source;
      return new ParquetFile(name, file, await parquetMetadataAsync(file, { geoparquet: false }), limits);
    });
  }

  private constructor(name: string, file: AsyncBuffer, metadata: FileMetaData, limits: Limits) {
    this.#limits = limits;
    this.#name = name;
    this.#file = file;
    this.columns = parquetSchema(metadata).children.flatMap(leavesOf);
    this.groupRows = metadata.row_groups.map((group) => Number(group.num_rows));
    this.#metadata = { ...metadata, schema: metadata.schema.map(bareElement) };
  }

  get sizeBytes(): number {
    return this.#file.byteLength;
  }

  checkSize(columns: readonly ParquetColumn[], groups = this.#metadata.row_groups): void {
    checkUnpackedSize(this.#name, groups, topNames(columns), this.#limits);
  }

  /** Verifies page checksums. It is separate from `read`, since splits share pages and would verify them repeatedly. */
  async checkPages(
    columns: readonly ParquetColumn[],
    signal?: AbortSignal,
    groups = this.#metadata.row_groups,
  ): Promise<void> {
    // The check holds one column of a row group in memory.
    for (const column of columns) this.checkSize([column], groups);
    const check = () => checkPageChecksums(this.#name, this.#file, groups, topNames(columns), signal);
    // If the signal was aborted, report that instead of an unreadable file.
    await withFileErrors(this.#name, check).finally(() => signal?.throwIfAborted());
  }

  /** The cells of the first rows, from the first non-empty row group only. */
  async sample(columns: readonly ParquetColumn[], rowsMax = SAMPLE_ROWS): Promise<Sample> {
    const length = columns.length > 0 ? Math.min(this.groupRows.find((rows) => rows > 0) ?? 0, rowsMax) : 0;
    const group = this.#metadata.row_groups.find(({ num_rows: rows }) => rows > 0);
    if (group && length > 0) {
      this.checkSize(columns, [group]);
      await this.checkPages(columns, undefined, [group]);
    }
    const values = length > 0 ? await this.read(columns, 0, length) : [];
    const rows = Array.from({ length }, (_, row) => columns.map((column, index) => cellOf(column, values[index][row])));
    return { columns: columns.map(({ name }) => name), rows, declared: columns.map(({ fieldType }) => fieldType) };
  }

  /** For each column, its raw values in the rows [rowStart, rowEnd). `cellOf` converts them to cells. */
  read(columns: readonly ParquetColumn[], rowStart: number, rowEnd: number): Promise<unknown[][]> {
    return withFileErrors(this.#name, async () => {
      const chunks: ColumnData[] = [];
      await parquetRead({
        file: this.#file,
        metadata: this.#metadata,
        columns: topNames(columns),
        rowStart,
        rowEnd,
        compressors: boundedCompressors(this.#name, this.#limits),
        parsers: PARSERS,
        utf8: false,
        useOffsetIndex: true,
        onChunk: (chunk) => chunks.push(chunk),
      });
      return columns.map((column) => gather(chunks, column, rowStart, rowEnd));
    });
  }
}

/** Extracts one column's values in [rowStart, rowEnd). Chunks are whole pages, so they may extend past that range. */
function gather(chunks: readonly ColumnData[], column: ParquetColumn, rowStart: number, rowEnd: number): unknown[] {
  const [top, ...keys] = column.path;
  const values = new Array<unknown>(rowEnd - rowStart);
  let found = 0;
  for (const chunk of chunks.filter(({ columnName }) => columnName === top)) {
    const end = Math.min(chunk.rowEnd, rowEnd);
    for (let row = Math.max(chunk.rowStart, rowStart); row < end; row++, found++) {
      let value = chunk.columnData[row - chunk.rowStart];
      for (let depth = 0; depth < keys.length; depth++) value = value?.[keys[depth]];
      values[row - rowStart] = value;
    }
  }
  if (found !== values.length) throw new Error(`column ${column.name} has ${found} of ${values.length} values`);
  return values;
}
