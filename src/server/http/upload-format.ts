// The wire format of `tallyql load --url`. The request is a sequence of frames, each `size: u32be | bytes`:
//
//   the header, as JSON | for each input: its bytes in any number of frames, then an empty frame
//
// The empty frame marks an input as complete, so a truncated upload is never mistaken for a finished one.
// The size 0xffffffff, with no bytes, is a heartbeat: the sender is alive, and its pipe has nothing to send.
// The response is JSON Lines of `UploadReport`, the last of which has the result or the error. Empty ones are heartbeats.
//
// A server of release 1 refuses heartbeats, so a sender first posts an empty body of `UPLOAD_TERMS_TYPE`. A server that
// takes them answers with `UploadTerms`.
import type { LoadInput, LoadOptions, LoadProgress, LoadResult, RejectedRecord } from '../../ingest/load/request.js';
import { badInput } from '../../util/errors.js';

export const UPLOAD_TYPE = 'application/vnd.tallyql.load';
/** The body is a header alone. The answer says for each input whether it is an object in S3 that need not be sent. */
export const UPLOAD_OBJECTS_TYPE = 'application/vnd.tallyql.load-objects';
export const UPLOAD_TERMS_TYPE = 'application/vnd.tallyql.load-terms';
const SIZE_BYTES = 4;
export const HEARTBEAT = Buffer.alloc(SIZE_BYTES, 0xff);
const FRAME_BYTES_MAX = 16 * 2 ** 20;

export interface UploadTerms {
  /** An upload fails if it sends nothing for this long. */
  readonly idleSeconds: number;
  /** Set while the store is new, and an upload may bring a `definition`. */
  readonly isNew?: true;
}

export interface UploadHeader {
  readonly dataset?: string;
  /** The SDL that the sender has inferred from the inputs. It counts only if the store is still new. */
  readonly definition?: string;
  readonly options: LoadOptions;
  readonly keepsGoing: boolean;
  readonly inputs: readonly Pick<LoadInput, 'name' | 'sizeBytes' | 'digest' | 'senderPath' | 'version'>[];
}

export interface UploadReport {
  readonly notice?: string;
  readonly progress?: LoadProgress;
  readonly rejected?: readonly RejectedRecord[];
  readonly result?: LoadResult;
  readonly error?: { readonly code: string; readonly message: string };
}

export function notAnUpload(): Error {
  return badInput('This is not an upload. Use tallyql load --url.');
}

export function senderLeft(): Error {
  return badInput('The sender of the upload has left.');
}

export function frame(bytes: Buffer): Buffer {
  const framed = Buffer.concat([Buffer.alloc(SIZE_BYTES), bytes]);
  framed.writeUInt32BE(bytes.length);
  return framed;
}

/** Throws at the end of the stream. Callers stop at the last empty frame, so reaching the end means truncation. */
export async function* readFrames(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer, never> {
  let chunks: Buffer[] = [];
  let bufferedBytes = 0;
  let frameBytes: number | undefined;
  for await (const chunk of stream) {
    chunks.push(chunk);
    bufferedBytes += chunk.length;
    while (bufferedBytes >= (frameBytes ?? SIZE_BYTES)) {
      const bytes = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
      const taken = bytes.subarray(0, frameBytes ?? SIZE_BYTES);
      chunks = [bytes.subarray(taken.length)];
      bufferedBytes -= taken.length;
      if (frameBytes !== undefined) yield taken;
      frameBytes = frameBytes === undefined && !taken.equals(HEARTBEAT) ? taken.readUInt32BE() : undefined;
      if (frameBytes !== undefined && frameBytes > FRAME_BYTES_MAX) throw notAnUpload();
    }
  }
  throw badInput('The upload broke off before its end. Run it again: nothing will count twice.');
}
