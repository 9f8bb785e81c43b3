// Shows the progress of a slow step in a panel, and reloads the page when it is over.

const POLL_MS = 400;

export async function follow(panel) {
  const response = await fetch(panel.dataset.follow).catch(() => null);
  if (response && response.status !== 200) return location.replace(location.pathname + location.search);
  if (response) panel.replaceChildren(...new DOMParser().parseFromString(await response.text(), "text/html").body.children);
  else panel.textContent = "The server does not answer. What was stored is kept.";
  setTimeout(follow, response ? POLL_MS : 10 * POLL_MS, panel);
}
