/** A mistake in the command, or something that the machine lacks. Printed as one line, with exit status 2. */
export class CommandError extends Error {}

export const EXIT = { success: 0, modelFailed: 1, usageOrInfrastructure: 2 } as const;
