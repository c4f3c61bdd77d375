from placebits_cloud.building.build import build_index
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.cloud import Cloud
from placebits_core.geography import Fix
from placebits_core.inputs.collection import read_queries
from placebits_core.vision.description import Description
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import drive, run
from placebits_edge.storage import Storage


def test_a_query_is_located_again_if_another_met_the_new_regions_first(index, city, tmp_path):
    """As on an edge, whose callers share one phone."""

    def ask(compute=run):
        return drive(phone.identify(Description(photo.path), fix), cloud.respond, compute)

    def overtaken(step):
        if cloud.index is index:
            cloud.serve(redrawn)
            ask()
        return step.run()

    options = BuildOptions(regions=1, vocabulary=index.folder)
    redrawn = build_index(city.manifest, tmp_path, options).index
    places = ((each, Fix(each.lat, each.lon)) for each in read_queries(city.manifest))
    photo, fix = next(place for place in places if index.catalog.atlas.region_at(place[1]) == 2)
    cloud, phone = Cloud(index), Phone(PhoneSettings(), Storage())
    assert ask(overtaken) == ask()
