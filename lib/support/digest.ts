/**
 * A short name for a text, in lower-case letters and digits: two FNV-1a lanes with different primes.
 * It tells apart what one team wrote and guards nothing, so it need not resist an attacker.
 * Applied webhook configurations hold these digests, so the function can never change.
 */
export function digest(text: string, length: number): string {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let i = 0; i < text.length; i++) {
    const unit = text.charCodeAt(i);
    low = Math.imul(low ^ unit, 0x01000193);
    high = Math.imul(high ^ unit ^ (low >>> 15), 0x85ebca6b);
  }
  const bits = ((high ^ (high >>> 16)) & 0xfffff) * 2 ** 32 + (low >>> 0);
  return bits.toString(36).padStart(length, '0').slice(-length);
}
