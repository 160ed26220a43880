// Parses the address of a Kafka topic.
import { badInput, quote } from '../../util/errors.js';
import { suggest } from '../../util/suggestion.js';

const ADDRESS = /^kafka:\/\/([^/?]+)\/([\w.-]{1,249})\/?(?:\?(.*))?$/i;
const BROKER = /^[\w.-]+(?::\d{1,5})?$/;
const DEFAULT_PORT = 9092;
const PARAMETERS = ['dataset', 'name', 'tls', 'ca', 'cert', 'key', 'sasl', 'skipMissing'];
const MECHANISMS = ['plain', 'scram-sha-256', 'scram-sha-512'] as const;

export interface KafkaAddress {
  readonly brokers: readonly string[];
  readonly topic: string;
  readonly dataset?: string;
  /** What the offsets are stored under. By default, the topic. */
  readonly name: string;
  /** Paths of PEM files. */
  readonly tls?: { readonly ca?: string; readonly cert?: string; readonly key?: string };
  readonly sasl?: {
    readonly mechanism: (typeof MECHANISMS)[number];
    readonly username: string;
    readonly password: string;
  };
  /** Whether to go on past messages that the broker deleted before they were read. */
  readonly skipsMissing: boolean;
}

function isOn(name: string, value = 'false'): boolean {
  if (/^(?:true|false)$/i.test(value)) return value.toLowerCase() === 'true';
  throw badInput(`--kafka: ${name} is ${quote(value)}. Give true or false.`);
}

function saslOf(given: string): KafkaAddress['sasl'] {
  const mechanism = MECHANISMS.find((name) => name === given.toLowerCase());
  if (!mechanism) throw badInput(`--kafka: sasl is ${quote(given)}. Choose from ${MECHANISMS.join(', ')}.`);
  const { KAFKA_USERNAME: username, KAFKA_PASSWORD: password } = process.env;
  if (username && password) return { mechanism, username, password };
  throw badInput('--kafka: sasl needs credentials. Set KAFKA_USERNAME and KAFKA_PASSWORD.');
}

export function readKafkaAddress(text: string): KafkaAddress {
  // The message must not repeat a password.
  if (/^[^?]*@/.test(text))
    throw badInput('--kafka: The address has credentials. Set KAFKA_USERNAME and KAFKA_PASSWORD, and add ?sasl=plain.');
  const [, hosts = '', topic, query] = ADDRESS.exec(text.trim()) ?? [];
  const brokers = hosts.split(',');
  if (!brokers.every((broker) => BROKER.test(broker)))
    throw badInput(`--kafka: ${quote(text)} is not the address of a topic. Write kafka://host:9092/topic.`);
  const given: Partial<Record<string, string>> = Object.fromEntries(new URLSearchParams(query));
  const unknown = Object.keys(given).find((name) => !PARAMETERS.includes(name));
  if (unknown !== undefined) {
    throw badInput(
      `--kafka: There is no parameter ${quote(unknown)}. Choose from ${PARAMETERS.join(', ')}.${suggest(unknown, PARAMETERS)}`,
    );
  }
  const { dataset, name, ca, cert, key, sasl } = given;
  return {
    brokers: brokers.map((broker) => (broker.includes(':') ? broker : `${broker}:${DEFAULT_PORT}`)),
    topic,
    dataset,
    name: name || topic,
    tls: isOn('tls', given.tls) || ca || cert ? { ca, cert, key } : undefined,
    sasl: sasl === undefined ? undefined : saslOf(sasl),
    skipsMissing: isOn('skipMissing', given.skipMissing),
  };
}
