// Aborts stalled transactions. A process that dies or pauses inside a transaction keeps its documents locked until
// MongoDB times it out after a minute. Killing the session sooner is always safe: the transaction either aborts cleanly
// or is already past its commit point.
import type { MongoClient, ServerSessionId } from 'mongodb';

export const APP_NAME = 'tallyql';
export const STALL_MS = 2000;

/** Kills the sessions. Failures are ignored, because this only releases their locks sooner. */
export async function endSessions(client: MongoClient, ids: readonly (ServerSessionId | undefined)[]): Promise<void> {
  const killSessions = ids.map((session) => ({ id: session?.id }));
  // An empty list would mean every session of this user.
  if (killSessions.length > 0)
    await client
      .db('admin')
      .command({ killSessions })
      .catch(() => undefined);
}

/** Aborts tallyql's idle open transactions. Listing those on the shards needs the `inprog` privilege. */
export async function endStalledTransactions(client: MongoClient): Promise<void> {
  const isStalled = { appName: APP_NAME, active: false, 'transaction.timeInactiveMicros': { $gt: STALL_MS * 1000 } };
  for (const localOps of [true, false]) {
    const stalled = await client
      .db('admin')
      .aggregate([{ $currentOp: { localOps, idleSessions: true } }, { $match: isStalled }], {
        readConcern: 'local',
        promoteBuffers: false,
      })
      .toArray()
      .catch(() => []);
    await endSessions(
      client,
      stalled.map(({ lsid }) => lsid),
    );
  }
}
