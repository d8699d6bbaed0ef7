// Signing in: with the link that `qbm serve` prints, or by pasting a key.

import { ownerOf } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { address, remember } from "../core/router.js";
import { session } from "../core/session.js";
import { callout, prose, toast } from "../widgets/blocks.js";
import { dialog } from "../widgets/dialog.js";

/** `{ user }`, or `{ reason }` why the key does not work. */
async function check(key) {
  if (!/^[ -~]+$/.test(key ?? "")) return { reason: "This is not a key. Copy it again." };
  return ownerOf(key).then(
    (user) => ({ user }),
    (error) => (error.problem?.status === 401 ? { reason: error.message } : Promise.reject(error)),
  );
}

/** Take a key out of the address and sign in with it. If it is another user's, ask first. */
export async function acceptLink() {
  const { query } = address();
  const key = query.get("key");
  if (key === null) return;
  query.delete("key");
  remember(Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)])));
  if (key === session.key) return;
  const [{ user, reason }, { user: present }] = await Promise.all([check(key), check(session.key)]);
  if (!user) return toast(`This link does not sign in. ${reason}`, "bad");
  if (present && present.id !== user.id) {
    const warning = h(
      "p",
      `You are signed in as ${present.name}. What you upload would belong to ${user.name}.`,
    );
    if (!(await dialog(`Sign in as ${user.name}?`, warning, { verb: "Switch" }))) return;
  }
  if (session.user) return session.signIn(key);
  session.keep(key); // this tab has shown nobody's data yet, so it need not be loaded again
  session.identify(user);
}

export function signInPage() {
  const input = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
  });
  const fault = h("p.fault", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    const key = input.value.trim();
    const { user, reason } = await check(key);
    if (user) session.signIn(key);
    else fill(fault, reason);
  }
  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h1", "Sign in"),
    session.endedBecause && callout("warning", "You were signed out", session.endedBecause),
    h("label.field", "Your key", input),
    fault,
    h("button.primary.large", "Sign in"),
    h(
      "p.hint",
      prose("Your lab's admin gives out keys. On your own machine, yours is in `~/.qbm/admin.key`."),
    ),
  );
}
