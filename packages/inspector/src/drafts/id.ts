/** `crypto.randomUUID` is missing from a page that is served over plain HTTP. */
export function newId(): string {
  return crypto.getRandomValues(new BigUint64Array(2)).join("-");
}
