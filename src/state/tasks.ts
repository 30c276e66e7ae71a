import { bounded, upsert } from './lists.ts';
import type { FactOf, Moment } from './observation.ts';
import type { Session, Task } from './session.ts';

const TASKS_KEPT = 200;

export function changeTask(session: Session, { id, subject, status }: FactOf<'task-changed'>, { at }: Moment): Session {
  const known = session.tasks.find((task) => task.id === id) ?? { id, subject: '', status: 'pending', at: 0 };
  const news = at >= known.at;
  const task: Task = {
    id,
    subject: (news && subject) || known.subject || subject || '',
    status: news && status ? status : known.status,
    at: news && status ? at : known.at,
  };
  const isOpen = (other: Task): boolean => other.status === 'pending' || other.status === 'in_progress';
  return { ...session, tasks: bounded(upsert(session.tasks, task), TASKS_KEPT, isOpen) };
}

export function listTasks(session: Session, { tasks }: FactOf<'tasks-listed'>, { at, subagentId }: Moment): Session {
  if (subagentId || session.tasks.some((task) => task.at > at)) return session;
  return { ...session, tasks: tasks.slice(0, TASKS_KEPT).map((task) => ({ ...task, at })) };
}
