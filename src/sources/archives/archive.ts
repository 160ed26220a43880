// What an archive format implements.
import type { Content } from '../io/content.js';
import type { Input, SplitOptions } from '../split.js';

export type ArchiveOptions = Pick<SplitOptions, 'limits' | 'scratchDir' | 'signal' | 'sheet' | 'onNotice'>;

export interface ArchiveEntry {
  /** Within the archive, with `/` between folders. */
  readonly path: string;
  readonly sizeBytes: number;
  readonly isSheet?: boolean;
  /** It can be read once, and only until the next entry is asked for. */
  readonly chunks: AsyncIterable<Buffer>;
  /** How many raw bytes of the archive have been read so far. */
  bytesRead(): number;
}

export interface ArchiveFormat {
  /** Its files, in the order in which they are stored. */
  entriesOf(input: Input, content: Content, options: ArchiveOptions): AsyncGenerator<ArchiveEntry>;
}
