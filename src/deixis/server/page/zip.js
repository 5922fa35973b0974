// Writes a ZIP file without compression, which would gain nothing on photos.

const [MOST_BYTES, MOST_FILES] = [2 ** 32 - 1, 2 ** 16 - 1];
const VERSION = 20;
const UTF8_NAMES = 1 << 11;

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

export async function crc32(blob) {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  let crc = ~0;
  for (let at = 0; at < bytes.length; at++) crc = CRC_TABLE[(crc ^ bytes[at]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

/** `files` are pairs of a path and a Blob. */
export async function zip(files) {
  const [entries, directory] = [[], []];
  const modified = dosTime(new Date());
  let offset = 0;
  for (const [path, blob] of files) {
    const name = new TextEncoder().encode(path);
    const facts = [
      shorts(VERSION, UTF8_NAMES, 0, ...modified),
      longs(await crc32(blob), blob.size, blob.size),
      shorts(name.length, 0),
    ];
    entries.push(new Blob([longs(0x04034b50), ...facts, name, blob]));
    directory.push(longs(0x02014b50), shorts(VERSION), ...facts, shorts(0, 0, 0), longs(0, offset), name);
    offset += entries.at(-1).size;
  }
  const listing = new Blob(directory);
  if (offset + listing.size >= MOST_BYTES || files.length >= MOST_FILES) {
    throw new Error("One download holds up to 4 GiB and 65,000 photos. Remove some corrections.");
  }
  const end = [longs(0x06054b50), shorts(0, 0, files.length, files.length), longs(listing.size, offset), shorts(0)];
  return new Blob([...entries, listing, ...end], { type: "application/zip" });
}

const littleEndian = (size, values) =>
  Uint8Array.from(values.flatMap((value) => Array.from({ length: size }, (_, byte) => value >>> (8 * byte))));
const shorts = (...values) => littleEndian(2, values);
const longs = (...values) => littleEndian(4, values);

const dosTime = (date) => [
  (date.getHours() << 11) | (date.getMinutes() << 5) | (date.getSeconds() >> 1),
  ((date.getFullYear() - 1980) << 9) | ((date.getMonth() + 1) << 5) | date.getDate(),
];
