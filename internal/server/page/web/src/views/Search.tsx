import { useEffect, useRef, useState } from "preact/hooks";
import { useAnswer, usePage } from "../context";
import { whole } from "../format";
import { healthOf } from "../measures";
import { subtitle } from "../picture/Card";
import { HealthMark } from "../picture/marks";
import { focusOn } from "../state";

const typingPause = 100;

export function Search() {
  const { source, scope, go, state } = usePage();
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState("");
  const [asked, setAsked] = useState("");
  const [active, setActive] = useState(0);
  const [entered, setEntered] = useState(false);
  const answer = useAnswer(() => (asked ? source.search(scope, asked) : undefined), [asked, scope]);
  const current = !answer.loading && asked === typed.trim();
  const matches = answer.data?.matches ?? [];

  const type = (text: string) => {
    setTyped(text);
    setActive(0);
    setEntered(false);
  };
  const choose = (id: string) => {
    go(focusOn(id));
    input.current!.blur();
  };
  useEffect(() => {
    const timer = setTimeout(() => setAsked(typed.trim()), typingPause);
    return () => clearTimeout(timer);
  }, [typed]);
  // Enter waits for the matches of all that was typed.
  useEffect(() => void (entered && current && matches[active] && choose(matches[active].id)), [entered, current]);
  useEffect(() => {
    const onSlash = (event: KeyboardEvent) => {
      if (event.key !== "/" || (event.target instanceof HTMLInputElement && event.target.type === "text")) return;
      event.preventDefault();
      input.current!.focus();
    };
    if (!state.focus) input.current!.focus();
    addEventListener("keydown", onSlash);
    return () => removeEventListener("keydown", onSlash);
  }, []);

  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && matches.length) setActive((active + step + matches.length) % matches.length);
    if (event.key === "Enter") setEntered(true);
    if (event.key === "Escape") input.current!.blur();
  };
  const open = typed.trim() !== "" && Boolean(answer.data ?? answer.error);
  return (
    <div class="search">
      <input
        ref={input} role="combobox" aria-label="Search" aria-expanded={open} aria-controls="matches" aria-activedescendant={`match-${active}`}
        placeholder="Find a service by name, address or owner=…" spellcheck={false} value={typed}
        onInput={(event) => type(event.currentTarget.value)} onKeyDown={onKeyDown} onBlur={() => type("")}
      />
      <kbd>/</kbd>
      {open && (
        <ul id="matches" role="listbox" onMouseDown={(event) => event.preventDefault()}>
          {matches.map((node, i) => (
            <li key={node.id} id={`match-${i}`} role="option" aria-selected={i === active} onClick={() => choose(node.id)}>
              <HealthMark health={healthOf(node)} /><b>{node.id}</b><small>{subtitle(node)}</small>
            </li>
          ))}
          {answer.data && answer.data.total > matches.length && <li><small>{whole(answer.data.total - matches.length)} more match; keep typing.</small></li>}
          {!matches.length && <li>{answer.error?.message ?? "Nothing matches in this range of time."}</li>}
          {answer.data?.suggestions?.map((id) => <li key={id} role="option" onClick={() => choose(id)}>Did you mean <b>{id}</b></li>)}
        </ul>
      )}
    </div>
  );
}
