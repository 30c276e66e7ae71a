import { bounded, upsert } from '../lib/lists.ts';
import type { Moment } from './event.ts';
import type { FactOf } from './facts.ts';
import type { AgentTask, SessionState } from './working-state.ts';

const TASKS_KEPT = 200;

export function changeTask(
  session: SessionState,
  { id, subject, status }: FactOf<'task-changed'>,
  { at }: Moment,
): SessionState {
  const known = session.tasks.find((task) => task.id === id) ?? { id, subject: '', status: 'pending', at: 0 };
  const news = at >= known.at;
  const task: AgentTask = {
    id,
    subject: (news && subject) || known.subject || subject || '',
    status: news && status ? status : known.status,
    at: news && status ? at : known.at,
  };
  const isOpen = (other: AgentTask): boolean => other.status === 'pending' || other.status === 'in_progress';
  return { ...session, tasks: bounded(upsert(session.tasks, task), TASKS_KEPT, isOpen) };
}

export function listTasks(
  session: SessionState,
  { tasks }: FactOf<'tasks-listed'>,
  { at, subagentId }: Moment,
): SessionState {
  if (subagentId || session.tasks.some((task) => task.at > at)) return session;
  return { ...session, tasks: tasks.slice(0, TASKS_KEPT).map((task) => ({ ...task, at })) };
}
