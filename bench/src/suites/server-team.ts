import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { type Client, createClient } from "@turnwise/client";
import { atMost, type Row } from "../measure.ts";

/** For each user. */
const [SESSIONS, STREAMING, SUBSCRIBERS] = [20, 2, 10];
const PATIENCE_MS = 120_000;
const MEGABYTE = 1_000_000;

interface Person {
  connect(): Client;
  client: Client;
  streaming: string[];
}

async function until(condition: () => boolean | Promise<boolean>): Promise<boolean> {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(200)) if (await condition()) return true;
  return false;
}

async function arrive(url: string, name: string): Promise<Person> {
  const connect = (): Client => createClient({ url, token: name });
  const client = connect();
  const started = Array.from({ length: STREAMING }, () => client.start({ agent: "fake", prompt: "wait" }));
  return { connect, client, streaming: (await Promise.all(started)).map(({ id }) => id) };
}

async function addSleepers({ client }: Person): Promise<void> {
  for (let count = STREAMING; count < SESSIONS; count++)
    await client.start({ agent: "fake", prompt: "Say something." });
  const allSleep = async (): Promise<boolean> =>
    (await client.list()).sessions.filter(({ owner }) => owner).length === STREAMING;
  if (!(await until(allSleep))) throw new Error("Some idle sessions stayed awake.");
}

/** A client with a connection of its own, which follows one session and its user's list. */
async function subscribe({ connect, streaming }: Person, index: number) {
  const client = connect();
  const session = await client.open(streaming[index % STREAMING] ?? "");
  const tally = { session, list: client.watchList(), from: session.state.seq, heard: 0 };
  session.subscribe(() => tally.heard++);
  return tally;
}

async function stream(people: Person[], seconds: number): Promise<{ events: number; faults: number }> {
  const subscribers: Awaited<ReturnType<typeof subscribe>>[] = [];
  for (const person of people) {
    subscribers.push(
      ...(await Promise.all(Array.from({ length: SUBSCRIBERS }, (_, index) => subscribe(person, index)))),
    );
  }
  const lastSeqs = new Map<string, number>();
  const drive = async (client: Client, id: string): Promise<void> => {
    const session = await client.open(id);
    await session.steer(`${seconds}`);
    await until(async () => !(await client.get(id)).owner);
    lastSeqs.set(id, (await client.get(id)).seq);
    session.detach();
  };
  await Promise.all(people.flatMap(({ client, streaming }) => streaming.map((id) => drive(client, id))));

  const isWhole = ({ session, list, from, heard }: (typeof subscribers)[number]): boolean => {
    const last = lastSeqs.get(session.id);
    const { sessions } = list.current;
    return (
      from + heard === last &&
      sessions.length === SESSIONS &&
      sessions.find(({ id }) => id === session.id)?.seq === last
    );
  };
  await until(() => subscribers.every(isWhole));
  const faults = subscribers.filter((each) => !isWhole(each)).length;
  for (const { session, list } of subscribers) for (const each of [session, list]) each.detach();
  return { events: subscribers.reduce((sum, { heard }) => sum + heard, 0), faults };
}

/** One server for a team: many conversations, of which few are awake, each followed by several people. */
export default async function team(args: string[]): Promise<Row[]> {
  const [users, seconds] = args.includes("quick") ? [5, 1] : [100, 10];
  const folder = await mkdtemp(join(tmpdir(), "turnwise-bench-"));
  const child = fork(fileURLToPath(new URL("../server/team.ts", import.meta.url)), [folder]);
  const exited = once(child, "exit");
  const failed = exited.then(() => Promise.reject(new Error("The server's process ended.")));
  const answer = async <Value>(): Promise<Value> => (await Promise.race([once(child, "message"), failed]))[0];
  const heapMb = async (): Promise<number> => {
    child.send("heap");
    return (await answer<number>()) / MEGABYTE;
  };
  try {
    const url = await answer<string>();
    const people = await Promise.all(Array.from({ length: users }, (_, index) => arrive(url, `user-${index}`)));
    const awakeOnly = await heapMb();
    await Promise.all(people.map(addSleepers));
    const withSleepers = await heapMb();
    const { events, faults } = await stream(people, seconds);
    const [all, awake, subscribers] = [SESSIONS, STREAMING, SUBSCRIBERS].map((each) =>
      (each * users).toLocaleString("en"),
    );
    return [
      {
        work: `server: ${users} users, ${all} sessions of which ${awake} stream, ${subscribers} subscribers with live lists`,
        result: `${faults} subscribers missed an event, of ${events.toLocaleString("en")} delivered`,
        target: "0",
        met: faults === 0,
      },
      atMost(
        `server: heap with ${all} sessions of which ${awake} are awake, against those ${awake} alone`,
        withSleepers,
        awakeOnly,
        1.25,
        "MB",
      ),
    ];
  } finally {
    if (child.connected) child.disconnect();
    await exited;
    await rm(folder, { recursive: true });
  }
}
