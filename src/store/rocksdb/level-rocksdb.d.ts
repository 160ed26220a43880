// The part of level-rocksdb that we use. The package has no types of its own.
declare module 'level-rocksdb' {
  export type Operation = { type: 'put'; key: Buffer; value: Buffer } | { type: 'del'; key: Buffer };

  export interface Database {
    /** The binding itself, under the layer that encodes keys and values. */
    readonly db: { readonly db: { getProperty(name: string): string } };
    getMany(keys: readonly Buffer[]): Promise<(Buffer | undefined)[]>;
    iterator(range: {
      gte: Buffer;
      lt: Buffer;
      highWaterMark?: number;
      values?: boolean;
    }): AsyncIterable<[Buffer, Buffer]>;
    batch(operations: readonly Operation[], options?: { sync: boolean }): Promise<void>;
    compactRange(start: Buffer, end: Buffer, done: (error?: Error) => void): void;
    isOpen(): boolean;
    close(): Promise<void>;
  }

  export default function level(
    location: string,
    options: Record<string, unknown>,
    opened: (error: Error | null, database: Database) => void,
  ): void;
}
