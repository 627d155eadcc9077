// The token that opens artifacts. It is kept only in memory, and sent only as a header that no other site can make
// the browser send. So it is in no address, cookie or storage, and a reload forgets it.

let token = "";

/** A token that the server does not know would keep the reader out of every other part too, so it is dropped. */
export async function fetchAsHolder(url, report) {
  if (!token) return fetch(url);
  const response = await fetch(url, { headers: { authorization: `Bearer ${token}` }, cache: "no-store" });
  if (response.status !== 401) return response;
  token = "";
  report("The server does not know this token. It may have been revoked.");
  return fetch(url);
}

export function whenGranted(then) {
  document.addEventListener("submit", (event) => {
    if (!event.target.matches(".grant")) return;
    event.preventDefault();
    token = event.target.querySelector("input").value.trim();
    then();
  });
}
