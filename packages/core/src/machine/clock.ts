/** Frame time, which all of the machine's waits are in. */
export class Clock {
  now = 0;
  /** No wait ends earlier. */
  deadline = Number.POSITIVE_INFINITY;

  /** The time `delay` from now, by which the machine will have been woken. */
  after(delay: number): number {
    this.deadline = Math.min(this.deadline, this.now + delay);
    return this.now + delay;
  }

  /** Whether a wait has ended. One that has not counts toward the next deadline. */
  isOver(time: number | undefined): boolean {
    if (time === undefined) return false;
    if (time > this.now) this.deadline = Math.min(this.deadline, time);
    return time <= this.now;
  }
}
