// Fetching a page of the site, to show a part of it in place.

/** The page at an address. If the server refuses, the browser goes there, where the reason is shown. */
export async function fetchPage(address, signal) {
  const response = await fetch(address, { signal });
  if (!response.ok) {
    location.assign(address);
    throw new DOMException("The page is being left.", "AbortError");
  }
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

export const isPlain = (event) => !(event.ctrlKey || event.metaKey || event.altKey || event.shiftKey);
