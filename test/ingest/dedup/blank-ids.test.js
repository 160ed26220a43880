// An empty id names no event, in any format.
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { jsonLines, TestStore } from '../../support/store.js';
import { total } from '../support.js';

const sdl = (type) => `type Event @dataset { at: Timestamp! id: ${type} @eventId }`;
const FILES = {
  'a.csv': (id) => `at,id\n1,"${id}"\n2,"${id}"\n3,"${id}"\n`,
  'a.jsonl': (id) => jsonLines([1, 2, 3].map((at) => ({ at, id }))),
  'a.parquet': (id) => {
    const columnData = [
      { name: 'at', data: [1, 2, 3], type: 'INT32' },
      { name: 'id', data: [id, id, id], type: 'STRING' },
    ];
    return Buffer.from(parquetWriteBuffer({ columnData }));
  },
};

describe.each(['', '  '])('the id %j', (id) => {
  test.each(Object.keys(FILES))('is null in %s', async (name) => {
    const optional = await TestStore.open({ sdl: sdl('ID') });
    expect(await optional.loadFiles([optional.file(FILES[name](id), name)])).toMatchObject({
      events: 3,
      duplicates: 0,
    });
    const required = await TestStore.open({ sdl: sdl('ID!') });
    await expect(required.loadFiles([required.file(FILES[name](id), name)])).rejects.toThrow(/\bid\b/);
    expect(await total(required)).toBe(0);
  });

  test('is refused in a mutation', async () => {
    const store = await TestStore.open({ sdl: sdl('ID') });
    const { errors } = await store.request(
      'mutation($events: [EventInput!]!) { ingest(events: $events) { accepted } }',
      {
        events: [
          { at: 1, id: 'a' },
          { at: 2, id },
        ],
      },
    );
    expect(errors).toMatchObject([{ extensions: { code: 'BAD_USER_INPUT' }, message: expect.stringMatching(/\[1\]/) }]);
    expect(await total(store)).toBe(0);
  });
});
