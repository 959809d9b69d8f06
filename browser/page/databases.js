// Copies an origin's IndexedDB out and in, in the form that Playwright's storage state gives it.

/**
 * @typedef {{key?: any, keyEncoded?: any, value?: any, valueEncoded?: any}} SavedRecord
 * @typedef {{keyPath?: string, keyPathArray?: string[]}} SavedKeyPath
 * @typedef {SavedKeyPath & {name: string, multiEntry: boolean, unique: boolean}} SavedIndex
 * @typedef {SavedKeyPath & {name: string, autoIncrement: boolean, indexes: SavedIndex[], records: SavedRecord[]}} SavedStore
 * @typedef {{name: string, version: number, stores: SavedStore[]}} SavedDatabase
 */

const TYPED_ARRAYS = {
  i8: Int8Array,
  ui8: Uint8Array,
  i16: Int16Array,
  ui16: Uint16Array,
  i32: Int32Array,
  ui32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
};

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** @returns {Promise<SavedDatabase[]>} */
async function exportDatabases() {
  const saved = [];
  for (const { name = "" } of await indexedDB.databases()) {
    const database = await resultOf(indexedDB.open(name));
    const stores = await Promise.all(
      [...database.objectStoreNames].map((it) => exportStore(database.transaction(it).objectStore(it))),
    );
    saved.push({ name, version: database.version, stores });
    database.close();
  }
  return saved;
}

/** @param {IDBObjectStore} store @returns {Promise<SavedStore>} */
async function exportStore(store) {
  /** @param {string | string[] | null} path */
  const keyPathOf = (path) => (Array.isArray(path) ? { keyPathArray: path } : { keyPath: path ?? undefined });
  const indexes = [...store.indexNames].map((name) => {
    const { keyPath, multiEntry, unique } = store.index(name);
    return { name, ...keyPathOf(keyPath), multiEntry, unique };
  });
  const [keys, values] = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
  const records = values.map((value, index) => {
    const key = keys[index];
    const savedKey =
      store.keyPath !== null ? {} : typeof key === "string" ? { key } : { keyEncoded: encodeStored(key) };
    return { ...savedKey, ...(typeof value === "string" ? { value } : { valueEncoded: encodeStored(value) }) };
  });
  return { name: store.name, autoIncrement: store.autoIncrement, ...keyPathOf(store.keyPath), indexes, records };
}

/** @param {{databases: SavedDatabase[]}} request */
async function importDatabases({ databases }) {
  for (const { name, version, stores } of databases) {
    await resultOf(indexedDB.deleteDatabase(name));
    const opening = indexedDB.open(name, version);
    opening.onupgradeneeded = () => {
      for (const { name, keyPath, keyPathArray, autoIncrement, indexes, records } of stores) {
        const store = opening.result.createObjectStore(name, { keyPath: keyPathArray ?? keyPath, autoIncrement });
        for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath ?? "", index);
        for (const it of records)
          store.put(it.value ?? decodeStored(it.valueEncoded), it.key ?? decodeStored(it.keyEncoded));
      }
    };
    (await resultOf(opening)).close();
  }
}

/** What cannot be read out, such as a blob or a key that may not be exported, becomes an empty object.
 * @param {any} value @returns {unknown} */
function encodeStored(value, depth = 0) {
  /** @param {unknown} inner */
  const encode = (inner) => encodeStored(inner, depth + 1);
  /** @param {ArrayBufferLike} bytes */
  const base64 = (bytes) => btoa(Array.from(new Uint8Array(bytes), (byte) => String.fromCharCode(byte)).join(""));
  if (value === undefined || value === null || depth > 30) return { v: value === null ? "null" : "undefined" };
  if (typeof value === "bigint") return { bi: String(value) };
  if (typeof value !== "object")
    return typeof value === "number" && !Number.isFinite(value) ? { v: String(value) } : value;
  if (value instanceof Date) return { d: value.toJSON() };
  if (value instanceof ArrayBuffer) return { ab: { b: base64(value) } };
  if (value instanceof Map) return { map: [...value].map(encode) };
  if (value instanceof Set) return { set: [...value].map(encode) };
  if (Array.isArray(value)) return { a: value.map(encode) };
  const kind = Object.entries(TYPED_ARRAYS).find(([, type]) => value instanceof type)?.[0];
  if (kind) return { ta: { b: base64(value.slice().buffer), k: kind } };
  return { o: Object.entries(value).map(([k, inner]) => ({ k, v: encode(inner) })) };
}

/** @param {any} saved @returns {any} */
function decodeStored(saved) {
  /** @param {string} text */
  const bytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer;
  if (typeof saved !== "object" || saved === null) return saved;
  if ("v" in saved) return saved.v === "null" ? null : saved.v === "undefined" ? undefined : Number(saved.v);
  if ("bi" in saved) return BigInt(saved.bi);
  if ("d" in saved) return new Date(saved.d);
  if ("ab" in saved) return bytes(saved.ab.b);
  if ("ta" in saved) return new (Reflect.get(TYPED_ARRAYS, saved.ta.k) ?? Uint8Array)(bytes(saved.ta.b));
  if ("map" in saved) return new Map(saved.map.map(decodeStored));
  if ("set" in saved) return new Set(saved.set.map(decodeStored));
  if ("a" in saved) return saved.a.map(decodeStored);
  return Object.fromEntries(
    (saved.o ?? []).map((/** @type {{k: string, v: unknown}} */ { k, v }) => [k, decodeStored(v)]),
  );
}
