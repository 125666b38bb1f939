import { Clock } from "./clock";

export type Token = string & { readonly brand: unique symbol };

export enum Role { Guest, Admin = "admin" }

export interface SessionStore {
  ttl: number;
  load(token: Token): Promise<Session | undefined>;
}

export abstract class Guard<T> {
  protected readonly clock: Clock;

  abstract allows(subject: T): boolean;

  async check(store: SessionStore, token: Token): Promise<boolean> {
    const session = await store.load(token);
    return !!session && !isExpired(session, this.clock.now());
  }
}

export const isExpired = (session: Session, now: number): boolean => session.until < now;

namespace Cookies {
  export function parse(header: string): Token {
    return decode<Token>(header);
  }
}
