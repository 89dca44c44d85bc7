import { useAnswer, usePage, useTick } from "../context";
import type { Actors, Cluster, Member, Topic } from "../data/answers";
import { bytes, duration, percent, short, whole } from "../format";
import { HealthMark } from "../picture/marks";
import { Failure, Notice } from "./parts";
import { Table, type Column } from "./Table";

const sum = <T,>(items: T[], value: (item: T) => number) => items.reduce((total, item) => total + value(item), 0);
const figure = <Row,>(title: string, value: (row: Row) => number, text: (n: number) => string = whole): Column<Row> =>
  ({ title, numeric: true, value, text: (row) => text(value(row)) });
const actorsOf = (member: Member) => member.actors ?? [];
const waiting = (member: Member) => sum(actorsOf(member), (kind) => kind.mailbox_depth);

function Tiles({ cluster, members }: { cluster: Cluster; members: Member[] }) {
  const tiles = {
    "Members answering": `${members.filter((member) => member.reachable).length} of ${members.length}`,
    "Records a second": short(sum(members, (member) => member.records_per_second)),
    "Cores in use": short(sum(members, (member) => member.cores)),
    Memory: bytes(sum(members, (member) => member.memory_bytes)),
    "Lag of the map": duration(cluster.lag_seconds),
    "Windows waiting": whole(cluster.waiting_windows),
  };
  return <dl class="tiles">{Object.entries(tiles).map(([name, value]) => <div key={name}><dt>{name}</dt><dd>{value}</dd></div>)}</dl>;
}

function Members({ members }: { members: Member[] }) {
  const { go } = usePage();
  const columns: Column<Member>[] = [
    { title: "Member", value: (member) => member.address, onClick: (member) => go({ member: member.address }) },
    { title: "State", value: (member) => (member.reachable ? "answering" : `unreachable: ${member.error}`) },
    figure("Records a second", (member) => member.records_per_second, short),
    figure("Cores", (member) => member.cores, short),
    figure("Share of load", (member) => member.load_share, percent),
    figure("Memory", (member) => member.memory_bytes, bytes),
    figure("Credit used", (member) => member.credit_used_bytes / (member.credit_limit_bytes || 1), percent),
    figure("In mailboxes", waiting),
  ];
  return <><h3>Members</h3><Table rows={members} columns={columns} usualSort="Member" /></>;
}

function Stages({ members }: { members: Member[] }) {
  const rows = [...Map.groupBy(members.flatMap(actorsOf), (actors) => actors.kind).values()];
  const columns: Column<Actors[]>[] = [
    { title: "Stage", value: (row) => row[0].kind },
    figure("Actors", (row) => sum(row, (actors) => actors.active)),
    figure("In mailboxes", (row) => sum(row, (actors) => actors.mailbox_depth)),
  ];
  return <><h3>Stages</h3><Table rows={rows} columns={columns} usualSort="Stage" /></>;
}

function Topics({ topics }: { topics: Topic[] }) {
  const columns: Column<Topic>[] = [
    { title: "Topic", value: (topic) => [topic.region, topic.topic].filter(Boolean).join(" / ") },
    { title: "State", value: (topic) => topic.error ?? "connected" },
    figure("Partitions", (topic) => topic.partitions),
    figure("Messages a second", (topic) => topic.messages_per_second, short),
    figure("Lag in messages", (topic) => topic.lag_messages),
    figure("Bad messages", (topic) => topic.bad_messages),
  ];
  return <><h3>Kafka</h3><Table rows={topics} columns={columns} usualSort="Topic" /></>;
}

export function ClusterView() {
  const { source, state, go } = usePage();
  const { data: cluster, error } = useAnswer(() => source.cluster!(), [], useTick(3));
  if (!cluster) return error ? <Failure error={error} /> : <Notice title="Measuring the cluster…">{null}</Notice>;
  const members = cluster.members.filter((member) => !state.member || member.address === state.member);
  const { stage, detail } = cluster.held_up_by;
  const problems = [error && `Not refreshed: ${error.message}`, cluster.store_error, !members.length && `${state.member} is not a member now.`];
  return (
    <main class="cluster">
      <nav class="trail">
        <button class="link" onClick={() => go({ member: "" })}>Cluster</button>
        {state.member && <>›<b>{state.member}</b></>}
      </nav>
      {problems.map((problem, i) => problem && <p key={i} class="warning" role="alert">{problem}</p>)}
      <p class="actions">
        <HealthMark health={stage === "none" ? "healthy" : "degraded"} />
        {stage !== "none" && <b>Held up by {stage}.</b>}{detail}
      </p>
      <Tiles cluster={cluster} members={members} />
      <Members members={members} />
      {!state.member && cluster.kafka?.length ? <Topics topics={cluster.kafka} /> : null}
      <Stages members={members} />
    </main>
  );
}
