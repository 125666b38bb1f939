using System.Threading.Tasks;

namespace Jobs.Core
{
    public enum Priority { Low, High }

    public interface IJob
    {
        Task RunAsync();
    }

    public record Ticket(int Id);

    public struct Window { public int Minutes; }

    public sealed class Scheduler : IDisposable
    {
        private readonly Queue<IJob> _queue = new Queue<IJob>();

        public int Pending => _queue.Count;

        public Scheduler(IClock clock) { }

        public async Task<Ticket> SubmitAsync(IJob job,
            Priority priority = Priority.Low)
        {
            var id = NextId();
            _logger?.Record(id);
            await job.RunAsync();
            Resolve<IClock>();
            return new Ticket(id);
        }

        private static int NextId() => Interlocked.Increment(ref _last);
    }
}
