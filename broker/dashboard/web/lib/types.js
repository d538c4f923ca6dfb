/** The parts of the API's answers that the dashboard reads. docs/openapi.yaml has all of them. */

/**
 * @typedef {Record<string, string | number | null>} Settings
 * @typedef {"unthrottled" | Settings} Throttle
 * @typedef {string | {filter: string, interval?: string}} ConflateRule
 * @typedef {{throttle: Throttle, conflate: ConflateRule[], queue: Settings}} Terms
 * @typedef {Terms & {name: string, match?: Settings, priority: string[]}} Policy
 * @typedef {"throttle" | "interval" | "acks" | "disk" | "socket"} Wait
 * @typedef {Record<"matched" | "sent" | "conflated" | "expired" | "dropped" | "queued", number>} Ledger
 */

/**
 * @typedef {object} ClientFields
 * @property {string} id
 * @property {boolean} connected
 * @property {string | null} user
 * @property {string} policy
 * @property {boolean} overridden
 * @property {Throttle} throttle
 * @property {Wait | null} waiting_on
 * @property {number} queued_bytes
 * @property {number} oldest_ms
 * @property {number} in_flight
 * @property {number} sent_bytes
 * @typedef {ClientFields & Ledger} Client
 */

/**
 * @typedef {object} DetailFields
 * @property {string | null} role
 * @property {string | null} listener
 * @property {string | null} address
 * @property {boolean} persistent
 * @property {number | null} max_in_flight
 * @property {string[]} priority
 * @property {Partial<Terms> | null} override
 * @property {Partial<Terms> | null} requested
 * @property {number} subscription_count
 * @property {{filter: string, qos: number}[]} subscriptions
 * @typedef {Client & Terms & DetailFields} ClientDetails
 */

/**
 * @typedef {object} TotalFields
 * @property {number} connected
 * @property {number} offline
 * @property {Record<Wait, number>} waiting
 * @property {number} above_high_mark
 * @property {number} oldest_ms
 * @typedef {TotalFields & Ledger} Totals
 */

/**
 * @typedef {object} StatsFields
 * @property {string} version
 * @property {number} uptime_ms
 * @property {number} received
 * @property {number} bytes_in
 * @property {number} bytes_out
 * @property {number} retained
 * @property {{queued_bytes: number, max_queued_bytes: number | null, retained_bytes: number,
 *   resident_bytes: number}} memory
 * @property {(Totals & {name: string})[]} policies
 * @typedef {StatsFields & Totals} Stats
 */

export {};
