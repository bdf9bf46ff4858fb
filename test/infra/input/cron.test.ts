import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseCron } from '../../../infra/input/cron.ts';
import { isDue } from '../../../lib/background/cleanup/schedule.ts';
import { endByLabel } from '../../../lib/languages/kyverno/ttl.ts';

test('a schedule is due in its own minute, and once one has passed since the last run', () => {
  // 1 March 2027 is a Monday.
  for (const [line, since, now, expected] of [
    ['*/15 * * * *', '01T10:01', '01T10:14', false],
    ['*/15 * * * *', '01T10:14', '01T10:16', true],
    ['*/15 * * * *', '01T10:15', '01T10:16', false],
    ['5/20 9-17 * * MON-fri', '01T17:44', '01T17:45', true],
    ['5/20 9-17 * * MON-fri', '05T17:45', '08T09:04', false],
    ['0 0 15 * 2', '01T00:00', '02T00:00', true],
    ['0 0 15 * *', '01T00:00', '14T23:59', false],
    ['0 0 * feb,apr *', '01T00:00', '31T00:00', false],
    ['@weekly', '01T00:00', '07T00:00', true],
  ] as const) {
    const at = (text) => new Date(`2027-03-${text}:30Z`);
    assert.equal(isDue(parseCron(line), at(since), at(now)), expected, `${line} ${now}`);
  }
  for (const line of [
    '',
    '* * * *',
    '60 * * * *',
    '* * 0 * *',
    '*/0 * * * *',
    '5-1 * * * *',
    'x * * * *',
    '1,,2 * * * *',
    '@every 1h',
    'TZ=UTC * * * * *',
  ])
    assert.equal(parseCron(line), undefined, line);
});

test('the ttl label is a span or a time, and anything else never ends', () => {
  const endOf = (ttl) =>
    endByLabel({ creationTimestamp: '2027-03-01T00:00:00Z', labels: { 'cleanup.kyverno.io/ttl': ttl } });
  for (const [ttl, end] of [
    ['90m', '01T01:30'],
    ['1w1d2h', '09T02:00'],
    ['2027-03-05', '05T00:00'],
    ['2027-03-05T101500Z', '05T10:15'],
  ])
    assert.equal(endOf(ttl), Date.parse(`2027-03-${end}Z`), ttl);
  for (const ttl of ['', 'never', '5', '2027-02-30', '2027', '1.5d']) assert.equal(endOf(ttl), undefined, ttl);
});
