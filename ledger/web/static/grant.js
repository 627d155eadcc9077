// The token that opens artifacts. It is kept only in memory, and sent only as a header that no other site can make
// the browser send. So it is in no address, cookie or storage, and a reload forgets it.

let token = "";

/** What `fetch` needs for a part of a page. */
export function asHolder() {
  return token ? { headers: { authorization: `Bearer ${token}` }, cache: "no-store" } : {};
}

/** A token that the server does not know would keep the reader out of every other part too. */
export function forgetIfRefused(response) {
  if (response.status === 401) token = "";
}

export function whenGranted(then) {
  document.addEventListener("submit", (event) => {
    if (!event.target.matches(".grant")) return;
    event.preventDefault();
    token = event.target.querySelector("input").value.trim();
    then();
  });
}
