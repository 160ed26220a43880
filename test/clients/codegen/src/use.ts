// Compiles only if each scalar's generated type matches what the server sends and accepts.
import type {
  LiveSubscription,
  ReportQuery,
  ReportQueryVariables,
  SellMutationVariables,
} from './generated/graphql.js';

/** Type equality. Unlike an assignment, it distinguishes `any` from other types. */
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
type Report = ReportQuery['getCount'];

export const outputs: [
  Same<Report['count'], number | number[]>,
  Same<Report['sum']['units'], number | string>,
  Same<Report['sum']['price'], string>,
  Same<Report['buckets'][number]['start'], string>,
  Same<NonNullable<Report['groups']['nodes'][number]['key']['shop']>, string>,
  Same<LiveSubscription['watchCount']['total'], number>,
] = [true, true, true, true, true, true];

export const report: ReportQueryVariables = { from: 0, where: { or: [{ shop: { in: [1, 'b'] } }] } };
export const sell: SellMutationVariables = { events: [{ at: '2024-05-01', units: '9007199254740993', price: 1.5 }] };
// @ts-expect-error A time is a number or text.
export const wrong: ReportQueryVariables = { from: true };
