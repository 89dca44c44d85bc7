import { useEffect, useRef, useState } from "preact/hooks";
import { token } from "../data/server";
import { Notice } from "./parts";

export function SignIn({ onToken }: { onToken(): void }) {
  const [typed, setTyped] = useState("");
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current!.focus(), []); // autofocus would not act again after a refusal
  const submit = (event: Event) => {
    event.preventDefault();
    token.set(typed.trim());
    onToken();
  };
  return (
    <Notice title="Sign in to svcmap">
      <p>This server needs its read token. It is kept until this tab closes.</p>
      <form class="actions" onSubmit={submit}>
        <input ref={input} type="password" aria-label="Read token" placeholder="Read token" required value={typed} onInput={(event) => setTyped(event.currentTarget.value)} />
        <button class="primary">Sign in</button>
      </form>
      {token.get() && <p class="bad" role="alert">The server refused that token.</p>}
    </Notice>
  );
}
