// A subscription's request, kept as text. Parsed and planned, it would take a hundred times the memory or more.
import { hash } from 'node:crypto';
import {
  type DocumentNode,
  type ExecutionArgs,
  type GraphQLSchema,
  getOperationAST,
  type OperationDefinitionNode,
  TypeInfo,
  visit,
  visitWithTypeInfo,
} from 'graphql';
import type { Grant } from '../../../engine/auth/grant.js';
import type { Limits } from '../../../model/limits.js';
import { invariant } from '../../../util/errors.js';
import type { Steps } from '../../../util/scheduling/time-slicer.js';
import { coerceVariables } from '../execution/coerce-variables.js';
import { FaultyVariables } from '../execution/faulty-variables.js';
import { type OperationPlan, planOperation } from '../execution/operation-plan.js';
import { PageInfoType, PlanType } from '../schema/shared-types.js';
import { parseValid } from '../validation/long-queries.js';

/** If an input omits a field named like `constructor`, graphql-js would read the value from `Object.prototype`. */
function dropPrototypes(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  if (!Array.isArray(value)) Object.setPrototypeOf(value, null);
  for (const inner of Object.values(value)) dropPrototypes(inner);
}

/** Whether the document selects `plan` or a cursor, which describe the store and not just the matching events. */
export function showsVersion({ schema, document }: ExecutionArgs): boolean {
  const typeInfo = new TypeInfo(schema);
  let isShown = false;
  visit(
    document,
    visitWithTypeInfo(typeInfo, {
      Argument: () => false,
      Field({ name }) {
        const parent = typeInfo.getParentType();
        isShown ||= parent === PlanType || (parent === PageInfoType && name.value.endsWith('Cursor'));
      },
    }),
  );
  return isShown;
}

export class WatchRequest {
  /** Equal for requests that always have the same answer. */
  readonly key: string;
  readonly #schema: GraphQLSchema;
  readonly #query: string;
  readonly #operationName: string | null | undefined;
  /** Only those that the operation declares, as JSON. */
  readonly #variables: string;
  /** Weak, so that a busy subscription is seldom parsed again and an idle one holds no document. */
  #document: WeakRef<DocumentNode>;

  /** `args` must be those of a valid subscription, whose document was parsed from `query`. */
  constructor({ schema, document, operationName, variableValues }: ExecutionArgs, query: string, grant: Grant) {
    this.#schema = schema;
    this.#query = query;
    this.#operationName = operationName;
    this.#document = new WeakRef(document);
    const given = variableValues ?? {};
    const declared = (this.operationNode().variableDefinitions ?? []).map(({ variable }) => variable.name.value);
    const used = declared.filter((name) => Object.hasOwn(given, name)).map((name) => [name, given[name]]);
    this.#variables = JSON.stringify(Object.fromEntries(used));
    const pinned = [...(grant.pins?.values ?? [])].sort(([a], [b]) => (a < b ? -1 : 1));
    const identity = [query, operationName, this.#variables, grant.scopes.toSorted(), pinned];
    this.key = hash('sha256', JSON.stringify(identity), 'base64');
  }

  get characters(): number {
    return this.#query.length + this.#variables.length;
  }

  *plan(limits: Limits): Steps<OperationPlan> {
    const args = { schema: this.#schema, document: this.#parsed(), operationName: this.#operationName };
    const inputs = JSON.parse(this.#variables);
    dropPrototypes(inputs);
    const variables = yield* coerceVariables(this.#schema, this.operationNode(), inputs, limits);
    const plan = variables instanceof FaultyVariables ? undefined : planOperation(args, variables);
    invariant(plan !== undefined, 'a subscription that has started can be planned again');
    return plan;
  }

  operationNode(): OperationDefinitionNode {
    return getOperationAST(this.#parsed(), this.#operationName) as OperationDefinitionNode;
  }

  #parsed(): DocumentNode {
    const known = this.#document.deref();
    if (known) return known;
    const document = parseValid(this.#query);
    this.#document = new WeakRef(document);
    return document;
  }
}
