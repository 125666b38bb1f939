package app.sync

const val PAGE_SIZE = 100

typealias Cursor = String

enum class Phase { IDLE, RUNNING }

interface Source {
    suspend fun fetch(cursor: Cursor?): Page
}

data class Page(val items: List<Item>, val next: Cursor?)

class Syncer(private val source: Source) : Worker() {
    var phase = Phase.IDLE

    suspend fun run(start: Cursor?): Int {
        val page = source.fetch(start)
        page.items.take(PAGE_SIZE).forEach { store(it) }
        return Metrics.count(page)
    }
}

object Metrics {
    fun count(page: Page): Int = page.items.size
}

fun Item.isStale(): Boolean = age() > PAGE_SIZE
