// `tallyql query`: runs one GraphQL query or mutation, locally or through a server.
import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import { Command, InvalidArgumentError } from 'commander';
import { type ExecutionResult, getOperationAST, OperationTypeNode, parse } from 'graphql';
import { DEFAULT_SETTINGS } from '../../engine/settings.js';
import { badInput } from '../../util/errors.js';
import { flag, oneOf, seconds, withExample } from '../flags/flags.js';
import { addLimitFlags, QUERY_LIMITS } from '../flags/limit-flags.js';
import { addStoreFlags, type StoreFlags } from '../flags/store-flags.js';
import { withStore } from '../open-store.js';
import { tell } from '../output.js';
import { dataOf, queryServer, remoteOf } from '../remote.js';
import { toCsv, toTable } from '../tabulate.js';

interface QueryFlags extends StoreFlags {
  readonly format?: 'JSON' | 'CSV' | 'TABLE';
  readonly variables?: object;
  readonly queryTimeout?: number;
}

function jsonObject(text: string): object {
  try {
    const value = JSON.parse(text);
    if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value;
  } catch {
    // Invalid JSON gets the same error as a non-object, below.
  }
  throw new InvalidArgumentError('Give a JSON object, such as {"user": 5}.');
}

function isMutation(query: string): boolean {
  try {
    return getOperationAST(parse(query))?.operation === OperationTypeNode.MUTATION;
  } catch {
    return false;
  }
}

async function queryStore(query: string, flags: QueryFlags): Promise<ExecutionResult> {
  const { createGraphql } = await import('../../server/graphql/yoga.js');
  const options = { queryTimeoutMs: flags.queryTimeout && flags.queryTimeout * 1000, mustExist: !isMutation(query) };
  return withStore(flags, options, async (engine) => {
    const graphql = createGraphql({ engine, onFailure: (error) => tell(String(error)) });
    const response = await graphql.fetch('http://localhost/graphql', {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json' },
      body: JSON.stringify({ query, variables: flags.variables }),
    });
    if (response.status !== 406) return (await response.json()) as ExecutionResult;
    return {
      errors: [{ message: 'A subscription needs a server. Start one with tallyql serve.' }],
    } as unknown as ExecutionResult;
  });
}

async function readStandardInput(): Promise<string> {
  const bytes = await buffer(process.stdin);
  if (!isUtf8(bytes)) throw badInput('The operation on standard input is not UTF-8. Save it as that.');
  return new TextDecoder().decode(bytes);
}

async function query(given: string, flags: QueryFlags): Promise<void> {
  const text = given === '-' ? await readStandardInput() : given;
  const remote = remoteOf(flags);
  const result = remote ? await queryServer(remote, text, flags.variables) : await queryStore(text, flags);
  if (flags.format === 'CSV' || flags.format === 'TABLE') {
    process.stdout.write((flags.format === 'CSV' ? toCsv : toTable)(dataOf(result)));
  } else {
    console.log(JSON.stringify(result, undefined, process.stdout.isTTY ? 2 : 0));
    dataOf(result);
  }
}

export function queryCommand(): Command {
  const command = new Command('query')
    .description('run a GraphQL query or mutation')
    .argument('<text>', 'the operation, or - for standard input');
  addStoreFlags(command)
    .addOption(flag('--variables <json>', "the operation's variables").argParser(jsonObject))
    .addOption(flag('--format <format>', 'json, csv or table (default: json)').argParser(oneOf('json', 'csv', 'table')))
    .addOption(
      flag(
        '--query-timeout <seconds>',
        `how long it may run (default: ${DEFAULT_SETTINGS.queryTimeoutMs / 1000})`,
      ).argParser(seconds),
    );
  return withExample(addLimitFlags(command, QUERY_LIMITS), "tallyql query '{ getCount(userId: 5) { total } }'").action(
    query,
  );
}
