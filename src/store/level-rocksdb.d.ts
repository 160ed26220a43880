// The part of level-rocksdb that we use. The package has no types of its own.
declare module 'level-rocksdb' {
  export type Operation = { type: 'put'; key: Buffer; value: Buffer } | { type: 'del'; key: Buffer };

  export interface Database {
    getMany(keys: readonly Buffer[]): Promise<(Buffer | undefined)[]>;
    iterator(range: { gte: Buffer; lt: Buffer; highWaterMark: number }): AsyncIterable<[Buffer, Buffer]>;
    batch(operations: readonly Operation[], options?: { sync: boolean }): Promise<void>;
    clear(range: { gte: Buffer; lt: Buffer }): Promise<void>;
    compactRange(start: Buffer, end: Buffer, done: (error?: Error) => void): void;
    close(): Promise<void>;
  }

  export default function level(
    location: string,
    options: Record<string, unknown>,
    opened: (error: Error | null, database: Database) => void,
  ): void;
}
