import { percent } from "../format";
import { failingRate } from "../measures";
import type { Scene } from "../scene/scene";
import { changeLabels, failingSign, toneOf } from "./Arrow";
import { HealthMark } from "./marks";

function Sample({ text, tone = "plain", dash = "", width = 2 }: { text: string; tone?: string; dash?: string; width?: number }) {
  return (
    <li>
      <svg width="24" height="8" class={`tone-${tone}`} aria-hidden="true"><path class={`stroke ${dash}`} d="M1 4h22" stroke-width={width} /></svg>
      {text}
    </li>
  );
}

export function Legend({ scene }: { scene: Scene }) {
  const plain = !scene.changedNodes && !scene.affected;
  return (
    <ul class="legend" aria-label="Legend">
      {(["healthy", "degraded", "unhealthy"] as const).map((health) => <li key={health}><HealthMark health={health} />{health}</li>)}
      {plain && <Sample text="more traffic" width={4} />}
      <Sample text={scene.affected ? "only possible" : "inferred"} dash="inferred" />
      <Sample text={scene.affected ? "only through async calls" : "async"} dash="async" />
      {(plain || scene.edges.some((line) => toneOf(line) === "failing")) && <Sample text={`${failingSign} failing (${percent(failingRate)} errors or more)`} tone="failing" />}
      {scene.changedNodes && Object.entries(changeLabels).map(([tone, text]) => <Sample key={tone} text={text} tone={tone} />)}
    </ul>
  );
}
