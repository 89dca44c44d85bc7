import { usePage } from "../context";
import type { Node } from "../data/answers";
import { clip, count, percent, words } from "../format";
import { healthOf, severity, values } from "../measures";
import { card, type Spot } from "../scene/layout";
import { nameOf } from "../scene/scene";
import { focusOn, openGroup, selectNode } from "../state";
import { HealthMark, KindMark } from "./marks";

export function subtitle(node: Node): string {
  if (node.kind === "more") return "Open the table";
  if (node.kind === "group") {
    const unwell = Object.entries(node.health ?? {}).reduce((sum, [health, n]) => sum + (severity(health) ? n : 0), 0);
    return count(node.members ?? 0, "service") + (unwell ? ` · ${unwell} unwell` : "");
  }
  const errors = node.call_health && severity(node.call_health.status) ? [`${percent(node.call_health.error_rate)} errors`] : [];
  const tiers = values(node, "tier").map((tier) => (/^\d/.test(tier) ? `tier ${tier}` : tier));
  return [...values(node, "owner"), ...(errors.length ? errors : tiers)].join(" · ") || words(node.kind);
}

interface Props { node: Node; at: Spot; focused: boolean; faded: boolean; onPoint(id: string): void }

export function Card({ node, at, focused, faded, onPoint }: Props) {
  const { state, go } = usePage();
  const health = healthOf(node);
  const name = node.kind === "more" ? values(node, "label")[0] : nameOf(node, state.group);
  const shortcut = node.kind === "more" ? { table: true } : node.kind === "group" ? openGroup(name) : undefined;
  const select = () => go(shortcut ?? selectNode(node.id));
  const enter = () => go(shortcut ?? focusOn(node.id));
  const classes = ["card", `is-${node.kind}`, health, focused && "focus", node.id === state.node && "selected", faded && "faded"];
  return (
    <g
      class={classes.filter(Boolean).join(" ")} transform={`translate(${at.x - card.width / 2} ${at.y - card.height / 2})`}
      role="button" tabindex={0} aria-label={`${name}, ${health}`} data-node={name}
      onClick={select} onDblClick={enter} onKeyDown={(event) => (event.key === "Enter" ? enter() : event.key === " " && select())}
      onPointerEnter={() => onPoint(node.id)} onPointerLeave={() => onPoint("")} onFocus={() => onPoint(node.id)} onBlur={() => onPoint("")}
    >
      <title>{`${name}\n${subtitle(node)}`}</title>
      {node.kind === "group" && <rect class="stack" x="4" y="4" rx="8" {...card} />}
      <rect class="body" rx="8" {...card} />
      <KindMark kind={node.kind} x={10} y={15} />
      <text class="name" x="34" y="20">{clip(name, 19)}</text>
      <text class="about" x="34" y="36">{clip(subtitle(node), 25)}</text>
      {health !== "unknown" && <HealthMark health={health} x={card.width - 12} y={-6} />}
    </g>
  );
}
