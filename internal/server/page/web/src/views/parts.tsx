import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Refusal } from "../data/source";
import { focusOn, type Go } from "../state";

export function Notice({ title, children }: { title: string; children: ComponentChildren }) {
  return <div class="notice" role="status"><h2>{title}</h2>{children}</div>;
}

export function Failure({ error, go }: { error: Error; go?: Go }) {
  const unknown = error instanceof Refusal && error.status === 404 ? error : undefined;
  return (
    <Notice title={unknown ? "No such service at this time" : "This could not be loaded"}>
      <p>{error.message}</p>
      <p class="actions">
        {unknown?.suggestions.map((id) => <button key={id} onClick={() => go?.(focusOn(id))}>{id}</button>)}
        {go && <button onClick={() => go(focusOn(""))}>Overview</button>}
        {!unknown && <button onClick={() => location.reload()}>Try again</button>}
      </p>
    </Notice>
  );
}

/** Without HTTPS there is no clipboard, so the text is offered in a prompt. */
export function CopyButton({ label, text, primary }: { label: string; text(): string; primary?: boolean }) {
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text());
      setCopied(true);
      setTimeout(() => setCopied(false), 1500);
    } catch {
      prompt("Copy this:", text());
    }
  };
  return <button class={primary ? "primary" : ""} onClick={copy}>{copied ? "Copied" : label}</button>;
}

export function Toggle({ on, onChange, title, children }: { on: boolean; onChange(on: boolean): void; title?: string; children: ComponentChildren }) {
  return <button aria-pressed={on} title={title} onClick={() => onChange(!on)}>{children}</button>;
}

interface ChoiceProps<T> { label: string; value: T; options: T[]; text(option: T): string; onChange(option: T): void }

export function Choice<T extends string | number>({ label, value, options, text, onChange }: ChoiceProps<T>) {
  const all = [...new Set([...options, value])];
  return (
    <label class="choice">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={(event) => onChange(all[event.currentTarget.selectedIndex])}>
        {all.map((option) => <option key={option} value={option}>{text(option)}</option>)}
      </select>
    </label>
  );
}
